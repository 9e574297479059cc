package marks

import "testing"

// The value is stored on users' objects. It is the output of:
// printf 'hub-id\0Placement\0\0baseline' | sha256sum | cut -c-32
func TestOwnerIDNeverChanges(t *testing.T) {
	if id := (Owner{Kind: "Placement", Name: "baseline"}).ID("hub-id"); id != "c072388823e1b8476bef2b4deb4d6888" {
		t.Errorf("the ID is %s", id)
	}
}

// These are stored too. Each is the output of: printf TEXT | sha256sum | cut -c-3
func TestFingerprintsNeverChange(t *testing.T) {
	fingerprints := FingerprintsOf([]string{"a", "b", "a"})
	if fingerprints != "3e2 ca9" || !fingerprints.Match("a") || !fingerprints.Match("b") || fingerprints.Match("c") {
		t.Errorf("they are %q", fingerprints)
	}
}
