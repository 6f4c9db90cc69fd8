"""Projects and their tokens, which only the admin may see and change."""

from sqlalchemy import delete, select

from elicitlab import api
from elicitlab.settings import new_token
from elicitlab_app.actions.paging import PAGE, paged
from elicitlab_app.problems import Conflict, NotFound
from elicitlab_app.service import Caller, digest
from elicitlab_worker.store.removal import remove_dataset
from elicitlab_worker.store.tables import (
    DEFAULT_PROJECT,
    DatasetRecord,
    ProjectRecord,
    TokenRecord,
    new_id,
)


def create(caller: Caller, *, name: str) -> api.Project:
    with caller.write("admin") as db:
        caller.lock_project(db)  # so that two requests cannot take one name at once
        if db.scalar(select(ProjectRecord.id).filter_by(name=name)):
            raise Conflict(
                f"there is a project {name!r} already; choose another name", field="name"
            )
        db.add(project := ProjectRecord(id=new_id("prj"), name=name))
    return api.Project.model_validate(project)


def newest(
    caller: Caller, *, limit: int = PAGE, cursor: str | None = None
) -> api.Page[api.Project]:
    with caller.read("admin") as db:
        return paged(
            db, select(ProjectRecord), api.Project.model_validate, limit=limit, cursor=cursor
        )


def remove(caller: Caller, *, project: str) -> None:
    """Removes its tokens, datasets and experiments too."""
    with caller.write("admin") as db:
        if _found(db.lock_project(project)).name == DEFAULT_PROJECT:
            raise Conflict("the admin token works in this project, so it cannot be deleted")
        for dataset in db.scalars(select(DatasetRecord).filter_by(project_id=project)).all():
            remove_dataset(db, dataset)
        db.execute(delete(ProjectRecord).filter_by(id=project))


def create_token(caller: Caller, *, project: str, name: str, access: api.Access) -> api.NewToken:
    secret = new_token()
    with caller.write("admin") as db:
        _found(db.lock_project(project))
        token = TokenRecord(id=new_id("tok"), project_id=project, name=name, access=access)
        token.digest = digest(secret)
        db.add(token)
    return api.NewToken(**dict(api.Token.model_validate(token)), token=secret)


def tokens(
    caller: Caller, *, project: str, limit: int = PAGE, cursor: str | None = None
) -> api.Page[api.Token]:
    with caller.read("admin") as db:
        own = select(TokenRecord).filter_by(project_id=_found(db.get(ProjectRecord, project)).id)
        return paged(db, own, api.Token.model_validate, limit=limit, cursor=cursor)


def revoke_token(caller: Caller, *, project: str, token: str) -> None:
    with caller.write("admin") as db:
        revoke = delete(TokenRecord).filter_by(id=token, project_id=project)
        if not db.scalar(revoke.returning(TokenRecord.id)):
            raise NotFound("the project has no such token; give its `id`, not the token itself")


def _found(project: ProjectRecord | None) -> ProjectRecord:
    if project is None:
        raise NotFound("there is no such project; give its `id`, not its name")
    return project
