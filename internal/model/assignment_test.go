package model

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/randfill"
)

// A report counts only if it has the digest of the assignment that was sent, perhaps to another replica.
func TestAnAssignmentKeepsItsDigestThroughJSON(t *testing.T) {
	for seed := range int64(500) {
		var sent, received Assignment
		filler := randfill.NewWithSeed(seed).NumElements(0, 1).Funcs(func(text *string, c randfill.Continue) { *text = "a"[:c.Intn(2)] })
		filler.Fill(&sent)
		encoded, _ := json.Marshal(sent)
		if err := json.Unmarshal(encoded, &received); err != nil || received.Digest() != sent.Digest() {
			t.Fatalf("%#v came back as %#v (%v)", sent, received, err)
		}
	}
}
