package rollout

import (
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// Users' hubs hold revisions in this form. Add to the text; never change it.
const storedRevision = `{
  "content": {
    "objects": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}],
    "copy": [{"apiVersion": "v1", "kind": "Secret", "namespace": "a", "name": "s"}, {"apiVersion": "v1", "kind": "Service", "namespace": "a", "name": "gone"}],
    "policy": {"onRemove": "Release"}},
  "targets": {"clusters": {"names": ["eu"]}},
  "sources": [
    {"objects": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "a"}}]},
    {"fault": {"reason": "SourceMissing", "message": "It does not exist."}}]}`

func TestStoredRevisionStillOpens(t *testing.T) {
	program, err := ReadRevision("", []byte(storedRevision))
	if err != nil {
		t.Fatal(err)
	}
	if len(program.Kinds()) != 3 || program.Policy().OnRemove != v1alpha1.OnRemoveRelease ||
		!program.Targets(model.Target{Name: "eu"}) || program.Targets(model.Target{Name: "hub"}) {
		t.Errorf("it was read as %+v", program)
	}
	if _, err := ReadRevision("", []byte(storedRevision[:100])); err == nil {
		t.Error("a cut revision was accepted")
	}
}
