questions:
  spoon:
    question: Why does a metal spoon feel colder than a wooden one?
    levels:
      0: Says that the metal is colder.
      1: Mentions conduction.
      2: Says that metal carries heat from the hand faster.
  ice:
    question: Why doesn't ice sink?
    levels:
      0: Gives no reason.
      1: Says that ice is lighter.
      2: Says that ice is less dense than water.
