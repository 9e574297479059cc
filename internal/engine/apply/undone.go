package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

const namedFields = 5

// undone says what a repair is about to undo. It names fields and never a value.
func (j *job) undone(differences compare.Differences) model.Undone {
	if j.live == nil {
		return model.Undone{What: "it had been deleted"}
	}
	var fields []string
	var culprit metav1.ManagedFieldsEntry
	for _, difference := range differences {
		if difference.Cause == compare.Added {
			continue
		}
		fields = append(fields, j.hidden().Redact(difference.Path.String()))
		for _, entry := range j.live.GetManagedFields() {
			if !marks.IsEntry(entry) && entry.Time != nil && (culprit.Time == nil || culprit.Time.Before(entry.Time)) && manages(entry, difference.Path) {
				culprit = entry
			}
		}
	}
	what := cmp.Or(strings.Join(fields[:min(len(fields), namedFields)], ", "), "Tenure's marks")
	if len(fields) > namedFields {
		what += fmt.Sprintf(" and %d more", len(fields)-namedFields)
	}
	// A server keeps no record of who removed a field.
	who := " had been changed, by a manager that the object does not name"
	if culprit.Time != nil {
		who = fmt.Sprintf(" had been changed by %s at %s", culprit.Manager, culprit.Time.UTC().Format(time.RFC3339))
	}
	return model.Undone{What: words.Cut(what, model.MaxNameLength) + who, Sort: model.Digest(nil, what+" "+culprit.Manager)}
}

// manages takes any item of a list for the one that the path names.
func manages(entry metav1.ManagedFieldsEntry, path fieldpath.Path) bool {
	var fields map[string]any
	return entry.FieldsV1 != nil && json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &fields) == nil && holds(fields, path)
}

func holds(fields map[string]any, path fieldpath.Path) bool {
	if len(path) == 0 || len(fields) == 0 {
		return true
	}
	for key, below := range fields {
		rest, _ := below.(map[string]any)
		if (key == "f:"+path[0].Field || path[0].InList && !strings.HasPrefix(key, "f:") && key != ".") && holds(rest, path[1:]) {
			return true
		}
	}
	return false
}
