# The criteria of Beetle's unseen questions in other words, model-written from beetle_criteria.yaml alone.
questions:
  BULB_C_VOLTAGE_EXPLAIN_WHY4:
    0: Takes terminal 4 and the plus terminal to be linked, or never brings up a break or a link at all.
    1: Speaks of a break, of being apart or of unlike electrical states, yet leaves out which two places are meant.
    2: Tells us that a break lies between terminal 4 and the plus terminal, or that terminal 4 is linked to the minus one.
  VOLTAGE_GAP_EXPLAIN_WHY2:
    0: Takes terminal 2 and the plus terminal to be linked, or never brings up a break or a link at all.
    1: Speaks of a break, of being apart or of unlike electrical states, yet leaves out which two places are meant.
    2: Tells us that a break lies between terminal 2 and the plus terminal, or that terminal 2 is linked to the minus one.
  DESCRIBE_GAP_LOCATE_PROCEDURE_Q:
    0: Expects the meter to show no change at the broken lamp, or never brings up what the meter shows.
    1: Speaks of a break or of a single measurement, yet leaves out that the voltage shifts between neighbouring terminals.
    2: Places the broken lamp where the measured voltage shifts, or where the meter shows more than zero across the lamp itself.
  VOLTAGE_ELECTRICAL_STATE_DISCUSS_Q:
    0: Expects a voltage from matching states, or none from unlike ones, or never brings up how the two go together.
    1: Ties voltage to terminals, links or states, yet leaves out that it turns on whether the two states are unlike.
    2: Tells us that the meter shows the contrast between two electrical states, with nothing for matching ones and something for unlike ones.
  HYBRID_BURNED_OUT_EXPLAIN_Q2:
    0: Takes lamps A and C to be cut off, or talks about the circuit alone, or never brings up a route.
    1: Notes that lamp B does not matter, or that power still arrives, yet leaves out a full loop for the other lamps.
    2: Tells us that lamps A and C remain on a full loop with the battery, and that this loop avoids lamp B.
  HYBRID_BURNED_OUT_WHY_Q1:
    0: Takes lamps B and C to remain on a full loop, or never brings up how lamp A affects that loop.
    1: Notes a break, or that the lamps rely on A, yet leaves out what happens to the loop through B and C.
    2: Tells us that once lamp A has failed, lamps B and C and the battery no longer share any full loop.
  BURNED_BULB_SERIES_Q2:
    0: Takes the remaining lamps to stay on a full loop with the battery, or never brings up the effect of the damage.
    1: Notes that the lamps rely on one another or that a link has gone, yet leaves out a break or an open loop.
    2: Tells us that the broken lamp A makes a break, which takes lamps B and C off any full loop.
  CLOSED_PATH_EXPLAIN:
    0: Takes one circuit to have a break or no battery, or never brings up routes or links at all.
    1: Speaks of a full loop, or of a link to the battery, yet leaves out that lamp and battery are both on it.
    2: Tells us that both circuits have a full loop on which the lamp sits with a battery that powers it.
  DAMAGED_BULB_SWITCH_Q:
    0: Takes the two to behave unlike each other, or either to complete the loop, or never brings up what they do.
    1: Notes that the two resemble each other, or covers only one, yet leaves out the result that they share.
    2: Tells us that both make a break in the circuit, or that both cause the lamps to stop shining.
