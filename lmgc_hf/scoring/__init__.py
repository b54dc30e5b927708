"""How far one annotation of a text agrees with another. Nothing here loads torch."""
