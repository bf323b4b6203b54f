"""The helper's whole job. It does what the lead asks, and knows nothing of what is being mined."""

from collections.abc import Callable

from veilmine.net.channel import LEAD, Channel
from veilmine.net.messages import Message
from veilmine.protocols import registry
from veilmine.protocols.alignment import Spellings, Tags, give_slots, pick_spellings
from veilmine.protocols.linked import gadgets  # noqa: F401  (registers its entry points)
from veilmine.protocols.shares import questions  # noqa: F401  (likewise)
from veilmine.protocols.shares.dealer import Dealer
from veilmine.protocols.shares.party import Upload


class Done(Message, frozen=True):
    pass


_Call = Upload | Tags | Spellings | registry.Handover | Done


def run_helper(channel: Channel) -> None:
    dealer = Dealer(channel)
    protocols: dict[str, Callable[[], None]] = {}
    while True:
        channel.hops = 0  # an answer waits only for the messages that it answers
        call: _Call = channel.receive(LEAD, _Call)
        match call:
            case Upload():
                dealer.step(call)
            case Tags():
                give_slots(channel, call)
            case Spellings():
                pick_spellings(channel, call)
            case registry.Handover(name):
                if name not in protocols:
                    protocols[name] = registry.load(name).helper(channel)
                protocols[name]()
            case Done():
                return
