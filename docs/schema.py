"""Prints the JSON Schema of an exported questionnaire. Run it with `make docs`."""

import json

from elicitlab.questionnaire import Questionnaire

print(json.dumps(Questionnaire.model_json_schema(), indent=1))
