"""The shipped recipe: a keyed CNN on the mean beat, trained with the secure triplet loss."""
