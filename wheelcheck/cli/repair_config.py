"""The options by which `retag` and `repair` read a project's configuration."""

from dataclasses import dataclass
from pathlib import Path

import click

from wheelcheck.api import make_settings
from wheelcheck.cli import options
from wheelcheck.cli.exits import print_error
from wheelcheck.cli.groups import option_group
from wheelcheck.config.files import find_config
from wheelcheck.config.project import configure
from wheelcheck.model.settings import Settings
from wheelcheck.repair.configuration import Configuration
from wheelcheck.support.errors import WheelcheckError


@dataclass(frozen=True, eq=False, repr=False)
class ConfigFlags:
    config: Path | None
    no_config: bool
    policy_file: Path | None

    def read(
        self, exclude: tuple[str, ...], may_choose_tag: bool
    ) -> tuple[Settings, Configuration | None]:
        """The settings for all wheels, and the file that was named or found."""
        if self.config and self.no_config:
            raise click.UsageError("`--config` and `--no-config` contradict each other")
        if self.config is None:
            settings = make_settings(None, self.policy_file, exclude)
            return settings, None if self.no_config else self._find(may_choose_tag)
        rules = configure(self.config, policy_file=self.policy_file, exclude=exclude).settings
        settings = Settings(rules.general.policies, exclude=rules.general.exclude)
        return settings, Configuration(self.config, rules, True, may_choose_tag)

    def _find(self, may_choose_tag: bool) -> Configuration | None:
        """A fault in a file that nobody named stops no repair."""
        try:
            if (path := find_config(Path.cwd())) is None:
                return None
            rules = configure(path, policy_file=self.policy_file).settings
        except (WheelcheckError, OSError) as error:
            print_error(f"warning: the configuration is not applied: {error}")
            return None
        unused = rules.general.policies.has_custom and not self.policy_file
        return Configuration(path, rules, False, may_choose_tag, unused)


config_options = option_group(
    "project",
    ConfigFlags,
    click.option(
        "--config",
        type=click.Path(readable=False, path_type=Path),
        help="Apply this file's policy and allowed libraries. A file that is only found changes "
        "no wheel that can be written without it.",
    ),
    click.option("--no-config", is_flag=True, help="Look for no such file."),
    options.policy_file_option,
)
