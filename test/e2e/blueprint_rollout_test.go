package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEditOfABlueprintRollsOutAndStops(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	tenure := s.startTenure()
	// An object is healthy if its version is good, unless its Topology says that it is broken.
	edit := func(version string, fields ...string) {
		s.apply(blueprint("@", append(fields, `variables: {type: object, properties: {broken: {type: boolean, default: false}}}`, resources(
			`id: c, readyWhen: "$[[ self.data.version.startsWith('good') && !vars.broken ]]", template: `+
				configMap("$[[ topology.name ]]", "version: "+version)))...))
	}
	add := func(name, variables string) {
		s.apply(strings.Replace(topology("@", variables), "name: prod", "name: "+name, 1))
		s.ready("topologies.tenure.dev @-a/" + name)
	}
	versions := func() string { return s.kubectl("", "get configmaps -n @-a -o jsonpath={.items[*].data.version}") }
	await := func(want string) {
		s.Helper()
		s.eventually(func() error {
			if have := versions(); have != want {
				return fmt.Errorf("the versions are %q, want %q; the status is %s", have, want, s.value(theBlueprint, "status"))
			}
			return nil
		})
	}
	const twoAtATime = "rollout: {maxUnavailable: 40%}"
	edit("good1")
	add("a", "broken: true")
	for _, name := range []string{"b", "c", "d", "e", "f"} {
		add(name, "")
	}
	if table := s.tenure("status -n @-a"); strings.Count(table, "Unhealthy") != 1 {
		t.Errorf("the table does not show one as unhealthy:\n%s", table)
	}

	// The edit that brings the setting is paced too, and a Topology that was broken before takes no turn.
	edit("bad", twoAtATime)
	await("good1 bad bad good1 good1 good1")
	s.awaitMessage(theBlueprint, "2 of 6 Topologies have the revision")
	s.awaitMessage(theBlueprint, "Topology/@-a/b; Topology/@-a/c")

	s.must(stopCleanly(tenure))
	s.patch("configmaps @-a/d", `{data: {version: edited}}`)
	s.must(s.tryDelete("configmaps @-a/e"))
	s.startTenure()
	await("good1 bad bad good1 good1 good1")
	s.ready("topologies.tenure.dev @-a/e")
	foreseen, _ := s.plan(s.kubectl("", "get blueprint @ -o yaml"), "")
	s.contains(strings.Join(foreseen.Notes, " "), "reaches 40% of its Topologies at a time")

	s.patch("topologies.tenure.dev @-a/f", `{spec: {suspend: true}}`)
	s.ready("topologies.tenure.dev @-a/f")
	edit("good2", twoAtATime)
	await("good2 good2 good2 good2 good2 good1")
	s.awaitMessage(theBlueprint, "5 of 6")
	s.patch("topologies.tenure.dev @-a/f", `{spec: {suspend: false}}`)
	await("good2 good2 good2 good2 good2 good2")
	s.await(theBlueprint, "status.rollout", `{"updated":6}`)

	// Dropping the setting finishes a rollout at once.
	edit("bad", twoAtATime)
	await("good2 bad bad good2 good2 good2")
	edit("bad")
	await("bad bad bad bad bad bad")
	s.until("only the last two revisions are stored", func() bool { return s.storedSecrets() <= 2 })
}
