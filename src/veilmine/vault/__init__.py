"""Zhang, He and Hui's system: owners upload once, and a cloud mines what it cannot read.

seal                         phase 1
stores, catalogue            phase 2
grants, unify, tokens        phase 3
mine                         phases 3.3 and 4
opening, check               phase 5
owner, coordinator, box      each party's side of all five, with no sockets
forms, requests, calls       what they sign, keep and send
service, rehearsal           those parties over the network, and in one process
"""
