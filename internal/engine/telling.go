package engine

import (
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// The levels of tenure run -v at which the log has each write, and each decision.
const writesLevel, decisionsLevel = 2, 4

const tenantKind = "Tenant"

func (e *Engine) report(report *model.Report) {
	if report.Owner.Kind == tenantKind {
		report.Findings = e.warden.Findings(report.Owner.Name)
	}
	for _, problem := range report.Listed {
		e.warden.Refused(problem.Namespace, problem.Message)
	}
	if e.installer.Heard(report.Owner); e.Report != nil && report.Owner.Kind != marks.GuardKind {
		e.Report(report)
	}
}

func (e *Engine) decided(owner marks.Owner, key model.Key, decision decide.Decision) {
	e.log(decisionsLevel, "Decided", owner, key, decision)
}

func (e *Engine) wrote(owner marks.Owner, key model.Key, decision decide.Decision) {
	e.log(writesLevel, "Wrote", owner, key, decision)
}

func (e *Engine) log(level int, message string, owner marks.Owner, key model.Key, decision decide.Decision) {
	if log := e.Log.V(level); log.Enabled() {
		log.Info(message, "owner", owner.String(), "cluster", e.Name, "object", key.String(), "verb", string(decision.Verb), "reason", decision.Why)
	}
}
