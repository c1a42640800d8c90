"""The commands that put an installed distribution right, quoted for a shell."""

import posixpath
import shlex
from collections.abc import Sequence

from wheelcheck.loader.installation import Installation
from wheelcheck.model.findings import NextStep
from wheelcheck.scan.facts import Package


class Commands:
    """For one distribution, with the tool that installed it."""

    def __init__(self, package: Package, installation: Installation) -> None:
        assert package.environment and package.install_state
        self._package = package
        self._environment = package.environment
        self._state = package.install_state
        self._has_pip = not self._environment.is_whole or bool(installation.package_named("pip"))

    @property
    def project(self) -> str:
        """A name that starts with a dash would pass for an option."""
        metadata = self._package.metadata
        return (metadata.project if metadata else self._package.name.partition("==")[0]).lstrip("-")

    @property
    def is_conda(self) -> bool:
        return self._state.installer == "conda"

    def reinstall(self) -> str:
        if self.is_conda:
            wanted = self._state.conda_package or self._release().replace("==", "=")
            return self._conda("install", "--force-reinstall", "--no-deps", wanted.lstrip("-"))
        again = "--reinstall" if self._state.installer == "uv" else "--force-reinstall"
        return self._pip("install", again, "--no-deps", *self._source())

    def reinstall_hint(self) -> str:
        if not (self._package.metadata or self._state.conda_package):
            return "install the package that it belongs to again, or remove it"
        origin = self._state.origin
        source = f" (it came from `{origin}`)" if origin.endswith(".whl") else ""
        return f"reinstall it{source}: `{self.reinstall()}`"

    def reinstall_step(self) -> NextStep | None:
        is_known = self._package.metadata or self._state.conda_package
        return NextStep(f"reinstall {self.project}", self.reinstall()) if is_known else None

    def install(self, *requirements: str, upgrade: bool = False) -> str:
        if self.is_conda:
            return self._conda("update" if upgrade else "install", *requirements)
        return self._pip("install", *(["--upgrade"] if upgrade else []), *requirements)

    def upgrade(self) -> str:
        """Or else build it again, if it came from its source."""
        if self._state.origin and not self._state.origin.endswith(".whl"):
            return self.reinstall()
        name = self._state.conda_package.partition("=")[0] or self.project
        return self.install(name, upgrade=True)

    def uninstall(self) -> str:
        return self._pip(
            "uninstall", *([] if self._state.installer == "uv" else ["--yes"]), self.project
        )

    @property
    def is_target_folder(self) -> bool:
        """Whether no Python has it as its own site folder, so that pip cannot uninstall there."""
        return not (self._environment.interpreter and self._state.site.endswith("-packages"))

    def _release(self) -> str:
        version = self._package.metadata.version if self._package.metadata else ""
        return f"{self.project}=={version}" if version else self.project

    def _source(self) -> Sequence[str]:
        origin = self._state.origin
        if self._state.is_editable:
            return ["--editable", origin]
        if not origin or (origin.startswith("/") and origin.endswith(".whl")):
            return [self._release()]
        return [origin if origin.startswith("/") else f"{self.project} @ {origin}"]

    def _pip(self, action: str, *arguments: str) -> str:
        interpreter = self._environment.interpreter
        python = interpreter.command if interpreter else "python"
        if self.is_target_folder:
            arguments = ("--upgrade", "--target", self._state.site, *arguments)
        if self._state.installer == "uv":
            return shlex.join(["uv", "pip", action, "--python", python, *arguments])
        command = shlex.join([python, "-m", "pip", action, *arguments])
        return command if self._has_pip else f"{shlex.quote(python)} -m ensurepip && {command}"

    def _conda(self, action: str, *arguments: str) -> str:
        prefix = posixpath.normpath(f"{self._state.site}/../../..")
        return shlex.join(["conda", action, "--prefix", prefix, *arguments])


def in_turn(*commands: str) -> str:
    """One command line, which sets pip up only once."""
    steps: list[str] = []
    for command in commands:
        setup, found, rest = command.partition(" -m ensurepip && ")
        steps.append(rest if found and any(s.startswith(setup + found) for s in steps) else command)
    return " && ".join(steps)
