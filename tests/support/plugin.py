"""The plugin's files that follow from what `onboard` installs. Run it to write them again."""

import json

from sovara_cli.assistants.setup.parts import PLUGIN, TomlServer
from sovara_cli.assistants.setup.supported import ASSISTANTS
from sovara_cli.assistants.setup.user_settings import PLUGIN_HOOKS


def derived_files():
    # Codex prefers its own manifest, whose `hooks` takes the place of Claude Code's file.
    manifest = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text()) | {
        "hooks": f"./{PLUGIN_HOOKS['codex']}",
        "mcpServers": {"sovara": TomlServer.entry()},
    }
    files = {".codex-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n"}
    for host, name in PLUGIN_HOOKS.items():
        files[name] = ASSISTANTS[host].marked_hooks("--plugin").added_to("")
    return files


if __name__ == "__main__":
    for name, text in derived_files().items():
        (PLUGIN / name).parent.mkdir(exist_ok=True)
        (PLUGIN / name).write_text(text)
