# Model-written rubrics for Beetle's questions, from each question and its reference answers alone.
questions:
  BULB_C_VOLTAGE_EXPLAIN_WHY1:
    0: Joins terminal 1 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 1 and the positive end, so it is correct
  BULB_C_VOLTAGE_EXPLAIN_WHY2:
    0: Joins terminal 2 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 2 and the positive end, so it is correct
  BULB_C_VOLTAGE_EXPLAIN_WHY4:
    0: Joins terminal 4 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 4 and the positive end, so it is correct
  BULB_C_VOLTAGE_EXPLAIN_WHY6:
    0: Puts a gap between terminal 6 and the positive end, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminal 6 and the positive end, so it is correct
  BULB_ONLY_EXPLAIN_WHY2:
    0: Puts a gap between terminals 1 and 2, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminals 1 and 2, so it is correct
  BULB_ONLY_EXPLAIN_WHY4:
    0: Puts a gap between terminals 1 and 4, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminals 1 and 4, so it is correct
  BULB_ONLY_EXPLAIN_WHY6:
    0: Joins terminals 1 and 6, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminals 1 and 6, so it is correct
  BURNED_BULB_LOCATE_EXPLAIN_Q:
    0: Ties a reading to a good connection, or is off the point, so it is wrong
    1: Gives the gap or the change of state but not both, so it is incomplete
    2: Says that a reading marks where a gap changes the state, so it is correct
  BURNED_BULB_PARALLEL_EXPLAIN_Q1:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links B and C to the battery, so it is correct
  BURNED_BULB_PARALLEL_EXPLAIN_Q2:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and C to the battery, so it is correct
  BURNED_BULB_PARALLEL_EXPLAIN_Q3:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and B to the battery, so it is correct
  BURNED_BULB_PARALLEL_WHY_Q:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and C to the battery, so it is correct
  BURNED_BULB_SERIES_Q2:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Says that the flow stops but not that dead bulb A opens the path, so it is incomplete
    2: Says that dead bulb A leaves a gap in the path, so it is correct
  CLOSED_PATH_EXPLAIN:
    0: Finds a gap in a circuit, or is off the point, so it is wrong
    1: Mentions a closed path but not what is on it, so it is incomplete
    2: Says that each circuit has bulb and battery on one closed path, so it is correct
  CONDITIONS_FOR_BULB_TO_LIGHT:
    0: Gives a false condition, or is off the point, so it is wrong
    1: Leaves out the closed path, the bulb or the battery, so it is incomplete
    2: Says that bulb and battery must lie on one closed path, so it is correct
  DAMAGED_BUILD_EXPLAIN_Q:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Says that the flow stops but not that bulb B opens the path, so it is incomplete
    2: Says that bulb B leaves a gap in the path, so it is correct
  DAMAGED_BULB_EXPLAIN_2_Q:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Says that the flow stops but not that a dead bulb opens the path, so it is incomplete
    2: Says that a dead bulb leaves a gap in the path, so it is correct
  DAMAGED_BULB_SWITCH_Q:
    0: Treats the two as unlike, or is off the point, so it is wrong
    1: Calls them alike but names no gap, so it is incomplete
    2: Says that each leaves a gap that puts bulbs out, so it is correct
  DESCRIBE_GAP_LOCATE_PROCEDURE_Q:
    0: Expects no change at the dead bulb, or is off the point, so it is wrong
    1: Names a reading but not that it changes, so it is incomplete
    2: Says that the reading changes at the dead bulb, so it is correct
  GIVE_CIRCUIT_TYPE_HYBRID_EXPLAIN_Q2:
    0: Puts A and C on one path, or is off the point, so it is wrong
    1: Mentions separate paths but leaves out the battery, so it is incomplete
    2: Says that A and C each have their own path to the battery, so it is correct
  GIVE_CIRCUIT_TYPE_HYBRID_EXPLAIN_Q3:
    0: Puts B and C on separate paths, or is off the point, so it is wrong
    1: Mentions one path but not which bulbs are on it, so it is incomplete
    2: Says that B and C share one path, so it is correct
  GIVE_CIRCUIT_TYPE_PARALLEL_EXPLAIN_Q2:
    0: Puts A and C on one path, or is off the point, so it is wrong
    1: Mentions separate paths but leaves out the battery, so it is incomplete
    2: Says that A and C each have their own path to the battery, so it is correct
  GIVE_CIRCUIT_TYPE_SERIES_EXPLAIN_Q:
    0: Puts A and C on separate paths, or is off the point, so it is wrong
    1: Mentions one path but not which bulbs are on it, so it is incomplete
    2: Says that A and C share one path, so it is correct
  HYBRID_BURNED_OUT_EXPLAIN_Q1:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Notes a break but not the lost path to the battery, so it is incomplete
    2: Says that no closed path now links B and C to the battery, so it is correct
  HYBRID_BURNED_OUT_EXPLAIN_Q2:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and C to the battery, so it is correct
  HYBRID_BURNED_OUT_EXPLAIN_Q3:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and B to the battery, so it is correct
  HYBRID_BURNED_OUT_WHY_Q1:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Notes a break but not the lost path to the battery, so it is incomplete
    2: Says that no closed path now links B and C to the battery, so it is correct
  HYBRID_BURNED_OUT_WHY_Q2:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links A and B to the battery, so it is correct
  HYBRID_BURNED_OUT_WHY_Q3:
    0: Puts the bulbs on separate paths, or is off the point, so it is wrong
    1: Hints at a link but not at a shared path, so it is incomplete
    2: Says that the two bulbs must share a path, so it is correct
  OPT1_EXPLAIN_Q2:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links bulb A to the battery, so it is correct
  OPT2_EXPLAIN_Q:
    0: Groups the wrong bulbs, or is off the point, so it is wrong
    1: Gives only some of the paths or their effects, so it is incomplete
    2: Says that B and C share a path while A has its own, so it is correct
  OTHER_TERMINAL_STATE_EXPLAIN_Q:
    0: Joins them to the negative end, or is off the point, so it is wrong
    1: Notes a gap but not what it cuts them off from, so it is incomplete
    2: Says that they are cut off from the negative end, so it is correct
  PARALLEL_SWITCH_EXPLAIN_Q1:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links bulb A to the battery, so it is correct
  PARALLEL_SWITCH_EXPLAIN_Q2:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Notes a break but not the lost path to the battery, so it is incomplete
    2: Says that no closed path now links bulb C to the battery, so it is correct
  PARALLEL_SWITCH_EXPLAIN_Q3:
    0: Puts switch and bulb on separate paths, or is off the point, so it is wrong
    1: Mentions the path or the switch but not that they share it, so it is incomplete
    2: Says that switch and bulb must share a path, so it is correct
  SHORT_CIRCUIT_EXPLAIN_Q_2:
    0: Finds a closed path, or is off the point, so it is wrong
    1: Notes a gap but not that the battery's path is open, so it is incomplete
    2: Says that no closed path runs through the battery, so it is correct
  SHORT_CIRCUIT_EXPLAIN_Q_4:
    0: Finds a closed path, or is off the point, so it is wrong
    1: Notes a loose part but not that the path is open, so it is incomplete
    2: Says that none of its paths is closed, so it is correct
  SHORT_CIRCUIT_EXPLAIN_Q_5:
    0: Puts a bulb on the path, or is off the point, so it is wrong
    1: Gives the closed path or the missing bulb but not both, so it is incomplete
    2: Says that the battery's path has no bulb on it, so it is correct
  SHORT_CIRCUIT_X_Q:
    0: Takes it for a gap or a dead bulb, or is off the point, so it is wrong
    1: Notes a fault but not in the battery, so it is incomplete
    2: Says that the battery is harmed or shorted, so it is correct
  SWITCH_OPEN_EXPLAIN_Q:
    0: Keeps the path closed, or is off the point, so it is wrong
    1: Says that the flow stops but not that the switch opens the path, so it is incomplete
    2: Says that the switch leaves a gap in the path, so it is correct
  SWITCH_TABLE_EXPLAIN_Q1:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links bulb A to the battery, so it is correct
  SWITCH_TABLE_EXPLAIN_Q2:
    0: Names the wrong bulbs or paths, or is off the point, so it is wrong
    1: Mentions paths but not a closed one with the battery, so it is incomplete
    2: Says that a closed path still links B and C to the battery, so it is correct
  SWITCH_TABLE_EXPLAIN_Q3:
    0: Puts switch and bulb on separate paths, or is off the point, so it is wrong
    1: Mentions the path or the switch but not that they share it, so it is incomplete
    2: Says that switch and bulb must share a path, so it is correct
  TERMINAL_STATE_EXPLAIN_Q:
    0: Cuts them off from the negative end, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that they are joined to the negative end, so it is correct
  VOLTAGE_AND_GAP_DISCUSS_Q:
    0: Takes the jump for a good connection, or is off the point, so it is wrong
    1: Notes unlike states but no gap, so it is incomplete
    2: Says that there is a gap or a dead bulb, so it is correct
  VOLTAGE_DEFINE_Q:
    0: Confuses voltage with current or power, or is off the point, so it is wrong
    1: Gives the difference or the two terminals but not both, so it is incomplete
    2: Says that voltage is how far two terminals' states differ, so it is correct
  VOLTAGE_DIFF_DISCUSS_1_Q:
    0: Finds a gap, or is off the point, so it is wrong
    1: Notes like states but no connection, so it is incomplete
    2: Says that the two are joined, with no gap, so it is correct
  VOLTAGE_DIFF_DISCUSS_2_Q:
    0: Finds them joined, or is off the point, so it is wrong
    1: Notes unlike states but no gap, so it is incomplete
    2: Says that a gap lies between the two, so it is correct
  VOLTAGE_ELECTRICAL_STATE_DISCUSS_Q:
    0: Confuses voltage with current or power, or is off the point, so it is wrong
    1: Gives the difference or the two terminals but not both, so it is incomplete
    2: Says that voltage is how far two terminals' states differ, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY1:
    0: Joins terminal 1 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 1 and the positive end, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY2:
    0: Joins terminal 2 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 2 and the positive end, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY3:
    0: Joins terminal 3 and the positive end, or is off the point, so it is wrong
    1: Notes a gap or unlike states but not where, so it is incomplete
    2: Says that a gap lies between terminal 3 and the positive end, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY4:
    0: Puts a gap between terminal 4 and the positive end, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminal 4 and the positive end, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY5:
    0: Puts a gap between terminal 5 and the positive end, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminal 5 and the positive end, so it is correct
  VOLTAGE_GAP_EXPLAIN_WHY6:
    0: Puts a gap between terminal 6 and the positive end, or is off the point, so it is wrong
    1: Mentions a connection but not what it joins, so it is incomplete
    2: Says that no gap lies between terminal 6 and the positive end, so it is correct
  VOLTAGE_INCOMPLETE_CIRCUIT_2_Q:
    0: Says that the battery has no voltage, or is off the point, so it is wrong
    1: Gives the chemistry or the unlike states but not both, so it is incomplete
    2: Says that the battery's chemistry keeps its ends in unlike states, so it is correct
