"""An exception that only the compiled program raises."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ...errors import headline, shortage_behind
from ...live.link import Header, link
from ..execute import crash_from, is_refusal


def tell_crash(site: Header, error: Exception, save: Callable[[Path], Header] | None) -> None:
    what = f"call {site['call']} of {site['function']}"
    if shortage := shortage_behind(error):
        link().tell_unchecked(what, f"the machine has failed it: {shortage}")
    elif is_refusal(error):
        link().tell_unchecked(what, f"torch.compile cannot take it here: {headline(error)}")
    else:
        header = {"event": "crash", "site": site, "crash": vars(crash_from(error))}
        launch = link().last_launch
        link().tell(header | (launch if launch.get("site") == site else {}), save=save)
