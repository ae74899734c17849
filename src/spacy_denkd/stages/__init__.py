"""The kinds of stage that a method is made of."""
