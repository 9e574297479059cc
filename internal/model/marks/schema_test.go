package marks

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyTenuresOwnCRDsHaveASchemaNumber(t *testing.T) {
	for _, row := range []struct {
		name, annotation string
		want             int
	}{
		{"tenants.tenure.dev", "3", 3},
		{"tenants.tenure.dev", "", 0},
		{"widgets.example.com", "3", 0},
		{"widgets.own.tenure.dev", "3", 0},
	} {
		if got := SchemaOf(&metav1.ObjectMeta{Name: row.name, Annotations: map[string]string{SchemaAnnotation: row.annotation}}); got != row.want {
			t.Errorf("%+v: got %d", row, got)
		}
	}
}
