# Faults of links and switches, which the controller finds by surveys and sweeps. The rungs that touch a port apply only
# between two switches.
signatures:
  link-down:
    component: network
    title: has lost its link
    verdict: degraded
    ladder: [ticket]
    explanation: An earlier survey found a cable here. Traffic takes the parallel links, if there are any.
    on_site: Check that the cable is plugged in at both ends. Clean and reseat it, and replace it if it stays dark.
  link-flapping:
    component: network
    title: keeps losing its link
    verdict: degraded
    ladder: [port-disable, ticket]
    explanation: Each loss stalls every job that crosses it, so it is better off than half on.
    on_site: &cable Clean and reseat the cable and its transceivers at both ends. Replace them if that was done before.
  link-errors:
    component: network
    title: has a link that is counting errors
    verdict: degraded
    ladder: [port-disable, ticket]
    explanation: Packets on it are sent again, which slows every job that crosses it.
    on_site: *cable
  link-slow:
    component: network
    title: has a link that is slower than it should be
    verdict: degraded
    ladder: [port-reset, port-disable, ticket]
    explanation: It came up with fewer or slower lanes, or sweeps found it slow. A reset trains it again.
    on_site: *cable
  switch-down:
    component: network
    title: cannot be reached
    verdict: faulty
    ladder: [ticket]
    explanation: Every link to it is down. Nodes under it wait for it, and are not repaired for their ports.
    on_site: Check its power and its status lights. If it runs, check the cables to it, since all of them are dark.
  switch-failing:
    component: network
    title: has faults on many of its links at once
    verdict: degraded
    ladder: [ticket]
    explanation: So many cables do not fail together. No port of it is touched.
    on_site: Check its temperature, fans and power, and read its log. Look for a bundle of cables that was disturbed.
  fabric-slow:
    component: network
    title: fails the sweeps that cross it
    verdict: degraded
    ladder: [ticket]
    explanation: The same nodes pass where their traffic takes another way.
    on_site: Read the switch's log, and the error counters of its ports. Check its temperature and its cables.
  collective-failed:
    component: network
    title: fails in collective tests with a network error
    verdict: degraded
    ladder: [validate, ticket]
    explanation: Every rank had started, and then a connection broke. A test of the fabric blames a node only once it has
      failed beside several partners that pass with others.
    on_site: Check its adapters, and clean and reseat their cables.
