"""The entry point. A command's module is imported only when it is needed."""

import importlib
import pkgutil
from importlib.metadata import distributions
from typing import Any

import click

from bem.errors import BemError
from bem.media.addresses import redact
from bem_cli import commands


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # click quotes the argument that it refuses, which may be an address with a password.
            for argument in ctx.meta["arguments"]:
                error.message = error.message.replace(argument, redact(argument))  # type: ignore[misc]
            raise
        except BrokenPipeError:
            raise  # click ends quietly, as `bem tail | head` expects
        except (BemError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"`bem {ctx.invoked_subcommand}` needs the module {error.name!r}, which comes with the full "
                "install of bem-stream: see docs/install.md"
            ) from error
        except Exception as error:
            if type(error).__module__ != "kafka.errors":  # by name: most commands never import the client
                raise
            raise click.ClickException(f"Kafka failed: {error}") from error


def _distribution() -> str:
    """The full install and the light one have different names."""
    return "bem-stream-light" if any(distributions(name="bem-stream-light")) else "bem-stream"


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name=_distribution())
def main() -> None:
    """Remove false detections from fixed cameras. Start with `bem demo`."""
