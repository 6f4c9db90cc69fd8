from pydantic import Field, SkipValidation

from elicitlab import api
from elicitlab.components import Name, Parameters
from elicitlab_app.actions import projects
from elicitlab_app.actions.paging import PAGE
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.problems import parse
from elicitlab_app.routes.common import Cursor, Limit, api_router

router = api_router("Projects", "/v1/projects")


class ProjectRequest(Parameters):
    name: Name = Field(examples=["onboarding"])


class TokenRequest(Parameters):
    name: Name = Field(description="What it is for", examples=["ci"])
    access: api.Access


@router.post("", status_code=201)
@needs("admin")
def create_project(caller: CurrentCaller, body: SkipValidation[ProjectRequest]) -> api.Project:
    return projects.create(caller, **dict(parse(ProjectRequest, load_json(body))))


@router.get("")
@needs("admin")
def list_projects(
    caller: CurrentCaller, limit: Limit = PAGE, cursor: Cursor = None
) -> api.Page[api.Project]:
    return projects.newest(caller, limit=limit, cursor=cursor)


@router.delete("/{project}", status_code=204)
@needs("admin")
def delete_project(caller: CurrentCaller, project: str) -> None:
    """Deletes its tokens, datasets and experiments too."""
    projects.remove(caller, project=project)


@router.post("/{project}/tokens", status_code=201)
@needs("admin")
def create_token(
    caller: CurrentCaller, project: str, body: SkipValidation[TokenRequest]
) -> api.NewToken:
    """Only its hash is kept, so this reply is the one chance to copy it."""
    wanted = parse(TokenRequest, load_json(body))
    return projects.create_token(caller, project=project, **dict(wanted))


@router.get("/{project}/tokens")
@needs("admin")
def list_tokens(
    caller: CurrentCaller, project: str, limit: Limit = PAGE, cursor: Cursor = None
) -> api.Page[api.Token]:
    return projects.tokens(caller, project=project, limit=limit, cursor=cursor)


@router.delete("/{project}/tokens/{token}", status_code=204)
@needs("admin")
def revoke_token(caller: CurrentCaller, project: str, token: str) -> None:
    projects.revoke_token(caller, project=project, token=token)
