"""Everything that people read, made from `Results` alone.

`summary` words what the results conclude, as `blocks`; the terminal, Markdown and the HTML's first
screen only set those blocks. `figures` decides what the HTML report draws.
"""

from elicitlab.report.html import to_html
from elicitlab.report.junit import to_junit
from elicitlab.report.markdown import to_markdown
from elicitlab.report.naming import file_name
from elicitlab.report.spreadsheet import to_csv
from elicitlab.report.terminal import to_terminal

__all__ = ["file_name", "to_csv", "to_html", "to_junit", "to_markdown", "to_terminal"]
