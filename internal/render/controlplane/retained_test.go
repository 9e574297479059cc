package controlplane

import (
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestRetainedDataMustFit(t *testing.T) {
	retained := map[string]string{rangeAnnotation: "10.96.0.0/16", minorAnnotation: "36"}
	for spec, fits := range map[[2]string]bool{
		{"10.96.0.0/16", "v1.36.4"}: true, {"10.96.0.0/16", "v1.37.0"}: true,
		{"10.96.0.0/16", "v1.35.0"}: false, {"10.96.0.0/16", "v1.38.0"}: false, {"10.50.0.0/16", "v1.36.4"}: false,
	} {
		plane := Plane{Subject: Subject{Spec: v1alpha1.VirtualClusterSpec{ServiceCIDR: spec[0]}},
			DataMinor: MinorOf(spec[1])}
		if err := plane.CheckData(retained); (err == nil) != fits || plane.CheckData(nil) != nil {
			t.Errorf("%v: %v", spec, err)
		}
	}
}
