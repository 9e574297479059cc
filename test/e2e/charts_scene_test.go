package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/test/harness"
)

const onHub = "targets: {}"

// newChart makes the chart app from pairs of a file and its text. A file with no folder is a template.
func (s *scene) newChart(version string, files ...string) harness.Chart {
	chart := harness.Chart{"Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}"}
	for i := 0; i < len(files); i += 2 {
		name := files[i]
		if !strings.Contains(name, "/") && !strings.HasPrefix(name, "values.") && name != "Chart.yaml" {
			name = "templates/" + name
		}
		chart[name] = s.expand(files[i+1]) + "\n"
	}
	return chart
}

func (s *scene) serveCharts(charts ...harness.Chart) *harness.Repository {
	repository := harness.NewRepository()
	repository.Start()
	s.Cleanup(repository.Close)
	for _, chart := range charts {
		s.must(repository.Add(s.Context(), chart))
	}
	return repository
}

// release is spec.charts with the one release app, in the namespace @-a.
func release(repository, version string, fields ...string) string {
	return fmt.Sprintf(`charts: [{name: app, namespace: "@-a", repository: %q, chart: app, version: %q, %s}]`, repository, version, strings.Join(fields, ", "))
}

// yamlConfigMap is a template. Flow style would not mix with its braces.
func yamlConfigMap(name string, data ...string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.Join(data, "\n  ") + "\n"
}

const generatedSecret = `
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: {{ randAlphaNum 20 }}
`

func hookJob(name, events string, weight int, policy string) string {
	annotations := fmt.Sprintf(`helm.sh/hook: %q, helm.sh/hook-weight: "%d"`, events, weight)
	if policy != "" {
		annotations += fmt.Sprintf(`, helm.sh/hook-delete-policy: %q`, policy)
	}
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {%s}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "tool:{{ .Chart.Version }}"}]}}}
`, name, annotations)
}

// endJob waits for a Job that is still running, and does what its controller would.
func (s *scene) endJob(place string, succeeds bool) {
	s.Helper()
	job := "jobs.batch " + place
	s.until(job+" runs", func() bool {
		found := s.find(job)
		return found != nil && !strings.Contains(fmt.Sprint(found.Object["status"]), "conditions")
	})
	now := time.Now().UTC().Format(time.RFC3339)
	status := fmt.Sprintf(`{status: {startTime: %q, failed: 1, conditions: [{type: FailureTarget, status: "True"},
  {type: Failed, status: "True", message: it gave up}]}}`, now)
	if succeeds {
		status = fmt.Sprintf(`{status: {startTime: %[1]q, completionTime: %[1]q, succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}`, now)
	}
	if !s.serverAtLeast(31) {
		status = strings.Replace(status, `{type: SuccessCriteriaMet, status: "True"}, `, "", 1)
	}
	s.must(s.tryPatchPart(job, "status", status))
}

// makeHealthy does what a Deployment's controller would once its one pod is ready.
func (s *scene) makeHealthy(place string) {
	s.Helper()
	reference := "deployments.apps " + place
	s.until(reference+" exists", func() bool { return s.find(reference) != nil })
	s.must(s.tryPatchPart(reference, "status", `{status: {observedGeneration: `+s.value(reference, "metadata.generation")+`,
  replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}`))
}

// storedSecrets counts those that Tenure keeps on the hub for rollouts, charts and releases.
func (s *scene) storedSecrets() (count int) {
	var secrets corev1.SecretList
	s.must(s.client.List(s.Context(), &secrets, client.InNamespace("tenure-system")))
	for _, secret := range secrets.Items {
		if strings.HasPrefix(string(secret.Type), "tenure.dev/re") {
			count++
		}
	}
	return count
}

// withoutControllers starts a test that sets the status of Jobs and Deployments itself.
func withoutControllers(t *testing.T) *scene {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	s.startTenure()
	return s
}

// addMember starts a member that has no controllers either, and registers it.
func (s *scene) addMember(name string) *scene {
	member := s.newMember(name, "--no-controllers", "--audit")
	s.enlist(name, s.read(member.cluster.OperatorKubeconfig()))
	return member
}
