"""Which folder's code a file of settings or requirements is for.

    app.py
    docker/requirements.txt          for the root, as is deploy/prod/.env
    deploy/worker/handler.py
    deploy/worker/requirements.txt   for deploy/worker, which has code of its own

Such a file is said to *serve* that folder.
"""

from pathlib import Path

from .project import Project

SUPPORT_FOLDERS = (
    "config", "configs", "conf", "settings", "env", "envs", "environments", "secrets", ".streamlit",
    "requirements", "reqs", "deps", "conda", "docker", ".docker", ".devcontainer", "compose",
    "deploy", "deployment", "deployments", "infra", "ops", "k8s", "kubernetes", "helm", "ci",
)  # fmt: skip
"""Folders in which a project keeps files on behalf of the folder above."""


class Folders:
    def __init__(self, project: Project) -> None:
        self._root = project.root
        self.with_code = {project.root}
        """The project's folders that have Python in them, at any depth."""
        for folder in {path.parent for path in project.python_files}:
            while folder not in self.with_code and folder != folder.parent:
                self.with_code.add(folder)
                folder = folder.parent

    def served_by(self, file: Path) -> Path:
        """Return the folder whose code a file is known to be for."""
        served = file.parent
        for folder in file.parents:
            if folder == self._root:
                break
            if folder.name in SUPPORT_FOLDERS:
                served = folder.parent
            elif folder in self.with_code:
                break
        return served

    def maybe_served_by(self, file: Path) -> Path:
        """As `served_by`, but a folder of any name that has no code may serve the one above.

        So `misc/.env` may serve the root, if there is no Python in `misc`.
        """
        folder = self.served_by(file)
        while folder not in self.with_code and folder != folder.parent:
            folder = folder.parent
        return folder
