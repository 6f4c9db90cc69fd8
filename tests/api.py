"""Calls to a service over plain HTTP, and the sample and spec that its tests share."""

import secrets
from functools import cache

import httpx

SIZE = (120, 80, 40)
SPEC = {
    "dataset": "ratings",
    "repeats": 2,
    "recommender": {"type": "als", "factors": 4},
    "strategies": ["popularity", "random"],
    "metrics": ["precision", "ndcg"],
}


class Http(httpx.Client):
    """Plain HTTP to a server, with the calls that most tests begin with."""

    def __init__(self, server, token=None):
        self.server, self.token = server, token or server.token
        headers = {"Authorization": f"Bearer {self.token}"}
        options = {"timeout": 90, "trust_env": False, "verify": False}  # no TLS, so no CA files
        super().__init__(base_url=server.url, headers=headers, **options)

    def json(self, method, path, **request):
        reply = self.request(method, f"/v1{path}", **request)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def upload(self, name="ratings", size=SIZE):
        """A generated sample, the same as `sample(*size)`."""
        return self.json("POST", "/datasets", files=sample_files(size), data={"name": name})

    def submit(self, **spec):
        return self.json("POST", "/experiments", json=SPEC | spec)["id"]

    def status(self, id, wait=0):
        return self.json("GET", f"/experiments/{id}", params={"wait": wait})

    def run(self, **spec):
        ended = self.status(self.submit(**spec), wait=60)
        assert ended["status"] == "succeeded", ended["error"] or ended["status"]
        return ended["id"]

    def results(self, id):
        """All of them that must repeat exactly."""
        return {**self.json("GET", f"/experiments/{id}/results"), "timings": [], "origin": None}

    def next_turn(self, id):
        """Its path, or None once the experiment has ended."""
        if self.status(id, wait=60)["status"] != "waiting":
            return None
        turn = self.json("GET", f"/experiments/{id}/turns")["items"][0]
        return f"/experiments/{id}/turns/{turn['id']}"

    def new_project(self):
        """Needs the admin token. Returns the project's id."""
        return self.json("POST", "/projects", json={"name": secrets.token_hex()})["id"]

    def as_member(self, project, access="write"):
        asked = {"name": "test", "access": access}
        token = self.json("POST", f"/projects/{project}/tokens", json=asked)
        member = Http(self.server, token["token"])
        member.project, member.token_id = project, token["id"]
        return member


@cache
def sample_files(size=SIZE):
    from elicitlab.data.sample import sample_frames

    ratings, items = sample_frames(*size)
    items = items.with_columns(features=items["features"].list.join("|"))
    return {"ratings": ratings.write_csv().encode(), "items": items.write_csv().encode()}


def local_results(size=SIZE, **spec):
    """What `Http.results` must give, from the bare engine."""
    from elicitlab.data.sample import sample
    from elicitlab.experiment import run_locally

    return {**run_locally(SPEC | spec, sample(*size)).model_dump(mode="json"), "timings": []}
