"""How well templates protect people: the papers' measures, and attacks on templates made for the purpose.

Everything here runs the bundle's int8 network and the device's quantiser, and needs no TensorFlow.
"""
