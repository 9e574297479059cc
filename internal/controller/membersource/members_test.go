package membersource

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestAnyNameBecomesAMembers(t *testing.T) {
	for given, start := range map[string]string{
		"eu--1": "eu--1", "EU.1": "eu-1", "gke_shop_europe-west1_prod": "gke-shop-europe-west1-prod", "集群": "",
		"arn:aws:eks:eu-west-1:123456789012:cluster/prod": "arn-aws-eks-eu-west-1-123456789012-cluster-prod",
		strings.Repeat("a.", 100) + "prod":                strings.Repeat("a-", 25) + "prod-",
	} {
		if name := memberName(given); !strings.HasPrefix(name, start) || len(validation.IsDNS1123Label(name)) > 0 {
			t.Errorf("%s became %s", given, name)
		}
	}
}
