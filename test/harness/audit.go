package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// Request is one line of a cluster's audit log.
type Request struct {
	Verb             string
	RequestURI       string
	UserAgent        string
	User             struct{ Username string }
	ImpersonatedUser struct{ Username string }
	ObjectRef        struct{ Resource, Subresource, Namespace, Name string }
}

// Writes reports whether the request asked for a change to be stored.
func (r Request) Writes() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) &&
		!strings.Contains(r.RequestURI, "dryRun=All") && !strings.HasPrefix(r.ObjectRef.Resource, "selfsubject")
}

// TenureRequests returns what the controller has asked of a cluster that was started with --audit.
func (c *Cluster) TenureRequests() ([]Request, error) { return c.RequestsOf("tenure") }

// RequestsOf returns those of any user agent.
func (c *Cluster) RequestsOf(agent string) ([]Request, error) {
	log, err := os.ReadFile(c.File("audit.log"))
	if err != nil {
		return nil, err
	}
	var requests []Request
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(`"userAgent":"`+agent+`"`)) {
			continue
		}
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}
