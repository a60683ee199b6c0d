# Model-written rubrics for SciEntsBank's 15 unseen questions, from each question and its reference answers alone.
questions:
  EM_13:
    0: The answer says that minerals are built from rocks, or is off the point, so it is wrong
    1: The answer gives what a rock is made of, or what a mineral is, but not both, so it is incomplete
    2: The answer explains that a rock mixes several minerals, while a mineral is a single substance, so it is correct
  EM_33b:
    0: The answer ranks the tools wrongly, or is off the point, so it is wrong
    1: The answer gives that the paperclip is hard, or that it would scratch, without linking the two, so it is incomplete
    2: The answer explains that the paperclip is the harder tool, so it scratches whatever the penny does, so it is correct
  FN_26b:
    0: The answer picks the second juice, or is off the point, so it is wrong
    1: The answer gives the first juice, without the gas or the syringe as evidence, so it is incomplete
    2: The answer explains that the first juice gave off more gas and pushed its syringe higher, so it is correct
  II_12b:
    0: The answer points only to size or colour, or is off the point, so it is wrong
    1: The answer gives that the veins differ, without saying how, so it is incomplete
    2: The answer explains that side veins meet in pairs at the middle vein in one group and not in the other, so it is correct
  LF_13b:
    0: The answer says that the material stays or builds up, or is off the point, so it is wrong
    1: The answer gives wearing down, or being carried off, but not both, so it is incomplete
    2: The answer explains that the material is both worn down and carried somewhere else, so it is correct
  LP_16c:
    0: The answer says that more effort is needed, or is off the point, so it is wrong
    1: The answer gives that more rope is needed, without saying how much, so it is incomplete
    2: The answer explains that the rope must be pulled three times as far as the load rises, so it is correct
  ME_36:
    0: The answer swaps the two kinds of circuit, or is off the point, so it is wrong
    1: The answer gives the shared path, or the separate paths, but not both, so it is incomplete
    2: The answer explains that bulbs in series share a path, while in parallel each has its own way to the cell, so it is correct
  ME_74b:
    0: The answer relies on hooks or shaking, or is off the point, so it is wrong
    1: The answer gives a magnet, or a switch, without linking the two, so it is incomplete
    2: The answer explains that cutting the current ends the magnetism, so that the beams fall, so it is correct
  MS_50b:
    0: The answer talks only about the weather, or is off the point, so it is wrong
    1: The answer gives that people may be confused, without saying what shared units do, so it is incomplete
    2: The answer explains that shared units let other people understand just what a measurement means, so it is correct
  MX_11b:
    0: The answer picks the mixtures with nothing left over, or is off the point, so it is wrong
    1: The answer gives the right mixtures, or the leftover solid, but not both, so it is incomplete
    2: The answer explains that the last two mixtures are saturated, since solid is left undissolved in them, so it is correct
  PS_24a:
    0: The answer says that a longer string sounds higher, or is off the point, so it is wrong
    1: The answer gives that the string is pulled, without tying tension to pitch, so it is incomplete
    2: The answer explains that more tension raises the pitch, and the part that vibrates has not grown, so it is correct
  PS_2b:
    0: The answer says that the sound gets softer or only changes pitch, or is off the point, so it is wrong
    1: The answer gives that the band shakes more, without saying that it is louder, so it is incomplete
    2: The answer explains that a harder pluck makes a louder sound, which is to say more volume, so it is correct
  SE_27b:
    0: The answer says that the reading stays the same, or is off the point, so it is wrong
    1: The answer gives that the reading changes, without the direction or the cause, so it is incomplete
    2: The answer explains that the reading would rise, because the hand passes heat to the bulb, so it is correct
  SE_44:
    0: The answer says that it only cools the house, or is off the point, so it is wrong
    1: The answer gives storing heat, or giving it back later, but not both, so it is incomplete
    2: The answer explains that it soaks up heat by day and gives it back at night, keeping the house warm, so it is correct
  VB_5c:
    0: The answer says that the cube grows, or is off the point, so it is wrong
    1: The answer gives that the cube melts, without linking its size to time, so it is incomplete
    2: The answer explains that the ice cube gets smaller and smaller the more time goes by, so it is correct
