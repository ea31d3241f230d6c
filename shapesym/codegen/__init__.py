"""Generated code that computes shapes and checks requirements.

    formulas --lowering--> steps --binding, builder--> Program --python, c, javascript--> text

All that needs algebra or a proof is settled before an emitter starts, so an emitter only spells.
"""
