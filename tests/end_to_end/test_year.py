"""A team's year, as the guides tell it: on real git, DVC, MLflow and databases."""

import itertools
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
from github import Job
from postgres import postgres
from projects import CANDIDATES, ROOT, Project, free_port, mlflow_server, run, skewed_table

pytestmark = pytest.mark.slow
RETRAIN, GATE = ".github/workflows/retrain-fitgate.yml", ".github/workflows/fitgate.yml"
BRANCH = "retrain-fitgate"


def shown(heading):
    """The shell of a section of docs/team.md or docs/retraining.md."""
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("team", "retraining"))
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


@dataclass
class Team:
    """A bare repository, a database, and perhaps an MLflow server."""

    root: Path
    database: str
    server: str = ""
    months: itertools.count = field(default_factory=itertools.count)
    jobs: itertools.count = field(default_factory=itertools.count)

    def add_month(self, rows=120, factor=1):
        month = next(self.months)
        sold = skewed_table(rows, seed=month)
        sold = sold.assign(price=sold.price * factor, sale=sold.index + 1000 * month)
        with sqlalchemy.create_engine(self.database).begin() as connection:
            sold.to_sql("sales", connection, if_exists="append", index=False)

    def sql(self, statement):
        with sqlalchemy.create_engine(self.database).begin() as connection:
            connection.exec_driver_sql(statement)

    def clone(self, name):
        run("git", "clone", "--quiet", "origin.git", name, cwd=self.root)
        return Project(self.root / name, self.server or None)

    def job(self, workflow, event):
        """Run a workflow on main, in a new checkout. Returns that, the output and what failed."""
        checkout = self.clone(f"job{next(self.jobs)}")
        context = {
            "secrets.DVC_CONFIG_LOCAL": f"['db \"shop\"']\n  url = {self.database}",
            "secrets.MLFLOW_TRACKING_URI": self.server,
        }
        return checkout, *Job(checkout, checkout.path / workflow, self.root, event, context).run()

    def retrain(self):
        """Run the scheduled job, which must pass, and return the id of the model that it ships."""
        checkout, output, failed = self.job(RETRAIN, "schedule")
        assert (failed, "::warning" in output) == ([], False), output
        return checkout.shipped[1]

    @property
    def pulls(self):
        path = self.root / "pulls.json"
        return json.loads(path.read_text()) if path.exists() else []

    @property
    def proposal(self):
        return run("git", "ls-remote", "origin.git", BRANCH, cwd=self.root)

    def merge(self, clone):
        """Merge the retrain's pull request, as GitHub would."""
        clone.run("git", "pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
        clone.run("git", "pull", "--quiet", "--no-rebase", "--no-edit", "origin", BRANCH)
        clone.run("git", "push", "--quiet", "origin", "main", f":{BRANCH}")
        merged = [pull | {"state": "merged"} for pull in self.pulls]
        (self.root / "pulls.json").write_text(json.dumps(merged))


@pytest.fixture(params=["SQLite and no server", "PostgreSQL and a server"])
def team(request, tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "t")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "t@example.org")
    run("git", "init", "--quiet", "--bare", "--initial-branch", "main", "origin.git", cwd=tmp_path)
    with ExitStack() as stack:
        team = Team(tmp_path, f"sqlite:///{tmp_path}/shop.db")
        if "PostgreSQL" in request.param:
            port = free_port()
            team = Team(tmp_path, stack.enter_context(postgres()), f"http://127.0.0.1:{port}")
            stack.enter_context(mlflow_server(f"sqlite:///{tmp_path}/server.db", port, tmp_path))
        yield team


def history(project, **env):
    return json.loads(project.run("fitgate", "history", "--json", **env))


def test_a_year_of_retrains_a_merge_a_bad_month_and_a_rollback(team):
    env = {"MLFLOW_TRACKING_URI": team.server}
    team.add_month(400)
    ana = team.clone("shop")
    ana.run("git", "switch", "--quiet", "--force-create", "main")
    values = {"DATABASE_URL": team.database, "STORAGE": str(team.root / "storage")}
    connect, ship = shown("Start from a database")
    ana.run("sh", "-ec", connect, **values)
    ana.edit(candidates=CANDIDATES, data={"drop": ["sale"], "types": {}})
    ana.run("sh", "-ec", ship, **values, **env)
    first = ana.shipped[1]

    # Without new rows, nothing changes.
    assert (team.retrain(), team.pulls, team.proposal) == (first, [], "")

    # A pull request that nobody merges is updated, and left alone until there are more rows.
    team.add_month()
    second, proposal = team.retrain(), team.proposal
    assert (team.retrain(), team.proposal) == (second, proposal)
    team.add_month()
    third = team.retrain()
    (pull,) = team.pulls
    assert len({first, second, third}) == 3
    assert third in pull["body"]
    assert "| Rows | 400 | 640 |" in pull["body"]
    shipped = [first, second, third] if team.server else [first, third]

    # Meanwhile, a branch changes the candidates and the metric, and ships on its own machine.
    ben = team.clone("ben")
    ben.run("git", "switch", "--quiet", "--create", "ridge")
    ben.run("dvc", "pull")
    ben.edit(candidates=CANDIDATES | {"ridge": {"model": "ridge"}}, selection={"metric": "rmse"})
    ben.repro()
    ben.commit()
    ben.run("dvc", "push")
    shipped.append(ben.shipped[1])
    team.merge(ana)

    # The two merge, with either side's dvc.lock.
    ben.run("git", "pull", "--no-rebase", "origin", "main", ok=False)
    assert ben.run("git", "diff", "--name-only", "--diff-filter=U").split() == ["dvc.lock"]
    other = ben.copy(team.root / "other")
    (settle,) = shown("Merge a branch")
    other.run("sh", "-ec", settle.replace("--theirs", "--ours"))
    ben.run("sh", "-ec", settle)
    assert ben.shipped == other.shipped
    shipped.append(ben.shipped[1])
    ben.run("git", "push", "--quiet", "origin", "HEAD:main")
    listed = ben.report("history")["shipments"]
    assert [s["fingerprint"] for s in listed] == shipped
    assert listed[-1]["rows"] == 640
    numbers = [s["version"] for s in listed if s["version"]]
    assert len(numbers) == len(set(numbers))
    checkout, output, failed = team.job(GATE, "push")
    assert (failed, checkout.shipped) == ([], ben.shipped), output
    # On a server it met another champion than the branch did, so only the record is the same.
    assert checkout.run("git", "status", "--porcelain", "reports" if team.server else ".") == ""

    # A bad month fails the job, says why, and proposes nothing. Mended, it ships.
    team.add_month(factor=100)
    checkout, output, failed = team.job(RETRAIN, "schedule")
    assert (failed, team.proposal, checkout.shipped) == (["Compare and ship"], "", ben.shipped)
    assert "Nothing shipped" in (team.root / "step.md").read_text()
    team.sql("UPDATE sales SET price = price / 100 WHERE sale >= 3000")
    regretted = team.retrain()
    team.merge(ana)

    # The worst morning: the table cannot even be read.
    (ana.path / "data/raw/sales.csv").write_text("no table")
    (roll_back,) = shown("Roll back")
    ana.run("sh", "-ec", roll_back.removesuffix("git push\n"), **env)
    if team.server:  # The job must not undo it before the pin arrives.
        _, output, failed = team.job(RETRAIN, "schedule")
        assert (failed, "was rolled back" in output) == (["Compare and ship"], True)
    ana.run("git", "push", "--quiet")
    assert ana.shipped == ben.shipped
    assert ana.champion.tags["fingerprint"] == ana.params["selection"]["pin"] == shipped[-1]
    listed = history(ana, **env)
    assert [s["fingerprint"] for s in listed] == [*shipped, regretted, shipped[-1]]
    assert listed[-1]["in_service"]
    service = team.clone("service")
    service.run("dvc", "pull", "models/shipped")
    assert service.shipped == ben.shipped

    # The pin holds through a retrain, until it is lifted.
    team.add_month()
    assert (team.retrain(), team.proposal) == (shipped[-1], "")
    ana.edit(selection={"pin": None})
    ana.run("git", "commit", "--quiet", "-m", "Lift the pin", "params.yaml")
    ana.run("git", "push", "--quiet")
    assert team.retrain() not in [*shipped, regretted]
    assert [pull["state"] for pull in team.pulls] == ["merged", "merged", "open"]


def test_without_a_remote_or_a_server_the_champion_is_fitted_again_as_it_was_committed(
    project, original, tmp_path
):
    project.run("git", "branch", "--move", "main")
    project.write_table(pd.concat([skewed_table(), skewed_table(100, seed=1)]))
    project.commit()
    run("git", "clone", "--quiet", "--bare", project.path, "origin.git", cwd=tmp_path)
    team = Team(tmp_path, "sqlite://")
    assert team.retrain() != original.shipped[1]
    (pull,) = team.pulls
    assert f"({original.shipped[1]})" in pull["body"]
    assert "| The old rows are as they were | passed |" in pull["body"]
