"""`shares`: the sites decide on additive shares, and the helper only deals random numbers.

party.py      what a gadget is, and the masks and dealt values that it draws
engine.py     running gadgets at a site; dealer.py, at the helper
bits.py       arithmetic on shared bits, 64 to a word
gadgets.py    products, signs, conversions, truncation, maxima
entropy.py    x log2 x
questions.py  the protocol's answers, and the only results that are opened
"""
