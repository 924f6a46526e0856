"""The settings of the service and of every command. Importing them imports neither Ray nor torch."""

from bem_actors.settings.service import Settings, load_settings

__all__ = ["Settings", "load_settings"]
