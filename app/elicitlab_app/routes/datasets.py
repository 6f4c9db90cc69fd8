from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from pydantic import Field, model_validator

from elicitlab import api
from elicitlab.client.uploads import default_name
from elicitlab.components import Name
from elicitlab.data.reading import ReadOptions
from elicitlab.errors import unknown
from elicitlab_app.actions import datasets
from elicitlab_app.actions.paging import PAGE
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.routes.common import Cursor, Limit, Wait, api_router

router = api_router("Datasets", "/v1/datasets")


class UploadForm(ReadOptions):
    ratings: UploadFile = Field(description="Text, Parquet, JSON Lines, xlsx, or a zip or gzip")
    items: UploadFile | None = Field(None, description="The items' titles and features")
    users: UploadFile | None = Field(None, description="The users' attributes, such as country")
    name: Name | None = Field(
        None, description="For specs; by default the file's name", examples=["ratings"]
    )

    @model_validator(mode="before")
    @classmethod
    def _filled_in(cls, form: Any) -> Any:
        """Browsers send the fields that were left empty too."""
        if not isinstance(form, dict):
            return form
        for key in form.keys() - cls.model_fields.keys():
            raise ValueError(unknown("form field", key, cls.model_fields))
        if isinstance(form.get("scale"), list):  # FastAPI collects a tuple from repeated fields
            form = form | {"scale": ",".join(map(str, form["scale"]))}
        return {key: value for key, value in form.items() if value != ""}


@router.post(
    "",
    status_code=201,
    responses={
        200: {"model": api.Dataset, "description": "The same files and options are stored already"},
        202: {"model": api.Dataset, "description": "A worker is still reading it; poll its id"},
    },
)
@needs("write", body="upload_bytes")
async def upload_dataset(
    caller: CurrentCaller,
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    response: Response,
) -> api.Dataset:
    """Most files need no option. If one is needed, the refusal names it."""
    files = {"ratings": form.ratings, "items": form.items, "users": form.users}
    dataset, is_new = await datasets.upload(
        caller,
        files={kind: file.file for kind, file in files.items() if file},
        name=form.name or default_name(form.ratings.filename or ""),
        options=ReadOptions(**{key: getattr(form, key) for key in ReadOptions.model_fields}),
    )
    response.status_code = 202 if dataset.status == "reading" else 201 if is_new else 200
    return dataset


@router.get("")
@needs("read")
def list_datasets(
    caller: CurrentCaller, limit: Limit = PAGE, cursor: Cursor = None
) -> api.Page[api.Dataset]:
    return datasets.newest(caller, limit=limit, cursor=cursor)


@router.get("/{id}")
@needs("read")
async def get_dataset(caller: CurrentCaller, id: str, wait: Wait = 0) -> api.Dataset:
    """With `wait`, the reply comes as soon as it has been read."""
    return await datasets.wait(caller, id=id, seconds=wait)


@router.delete("/{id}", status_code=204)
@needs("write")
def delete_dataset(caller: CurrentCaller, id: str, with_experiments: bool = False) -> None:
    datasets.delete(caller, id=id, with_experiments=with_experiments)
