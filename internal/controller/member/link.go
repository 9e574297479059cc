package member

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/engine/keeper"
	"github.com/tenure/tenure/internal/model"
)

const (
	// A fault shows within the time between pings and client.AnswerTimeout. A server may accept a revoked token for 10 s more.
	pingEvery = 2 * time.Second
	// A large fleet is pinged more slowly, so that all get no more than one ping in pingSpacing together.
	pingSpacing    = 10 * time.Millisecond
	pingsPerSurvey = 15
	reconnectEvery = 2 * time.Second
	// blip is how long an engine waits for its member to answer again.
	blip = 20 * time.Second
)

// link keeps an engine running on one member for as long as it answers. After more than a blip it starts
// from nothing, so no cache, connection or back-off outlives an outage or a rebuilt cluster.
type link struct {
	name     string
	config   *rest.Config
	settings engine.Options
	claims   *claims
	changed  func()
	// stop is set once it has been started.
	stop func()

	mu    sync.Mutex
	state linkState
}

// linkState has neither engine nor fault until the first try has ended.
type linkState struct {
	engine        *engine.Engine
	fault         *model.Fault
	identity      client.Identity
	admissionAPIs []string
	guard         keeper.State
	// properties are nil if the nodes could not be listed.
	properties *v1alpha1.ClusterProperties
}

func (l *link) run(ctx context.Context) {
	for {
		err := l.session(ctx)
		if ctx.Err() != nil {
			return
		}
		l.publish(linkState{fault: asFault(err, l.config.Host)})
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectEvery):
		}
	}
}

func (l *link) current() linkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *link) publish(state linkState) {
	l.mu.Lock()
	previous := l.state
	// The text of a network error varies from try to try, and status should not.
	if previous.fault != nil && state.fault != nil && previous.fault.Reason == v1alpha1.ReasonUnreachable && state.fault.Reason == previous.fault.Reason {
		state.fault = previous.fault
	}
	l.state = state
	l.mu.Unlock()
	sameEngine := previous.engine == state.engine
	if previous.engine, state.engine = nil, nil; !sameEngine || !reflect.DeepEqual(previous, state) {
		l.changed()
	}
}

func asFault(err error, server string) *model.Fault {
	if fault, isFault := errors.AsType[*model.Fault](err); isFault {
		return model.Faultf(fault.Reason, "Cannot use %s: %s.", server, fault.Message)
	}
	if client.ReasonFor(err) == v1alpha1.ReasonForbidden {
		return model.Faultf(v1alpha1.ReasonForbidden, "%s refuses the credentials: %v. Run tenure join again, or update the kubeconfig.", server, err)
	}
	return model.Faultf(v1alpha1.ReasonUnreachable, "Cannot reach %s: %v.", server, err)
}

// connect returns a connection to a cluster that this member, and no other, stands for.
func (l *link) connect(ctx context.Context) (*client.Connection, linkState, error) {
	connection, err := client.ConnectAlone(l.config)
	if err != nil {
		return nil, linkState{}, model.Faultf(v1alpha1.ReasonInvalid, "the kubeconfig's certificates or keys are unusable: %v", err)
	}
	state, err := survey(ctx, connection)
	if err == nil {
		err = l.claims.take(l.name, string(state.identity.ID))
	}
	if err != nil {
		connection.Close()
		return nil, state, err
	}
	return connection, state, nil
}

func survey(ctx context.Context, connection *client.Connection) (state linkState, err error) {
	if state.identity, err = inTime(ctx, connection.Vet); err == nil {
		state.admissionAPIs, err = inTime(ctx, func(ctx context.Context) ([]string, error) { return clusterschema.AdmissionPolicyAPIs(ctx, connection) })
	}
	return state, err
}

var errSilent = errors.New("no answer within " + client.AnswerTimeout.String())

// inTime gives up on a request even if an exec plugin, which no context stops, hangs.
func inTime[T any](ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	var answer, none T
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() != nil {
			return none, errSilent
		}
		return answer, err
	case <-ctx.Done():
		return none, errSilent
	}
}

// session runs an engine until the member fails.
func (l *link) session(ctx context.Context) error {
	connection, state, err := l.connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	settings := l.settings
	settings.Name, settings.Hub, settings.Connection, settings.Guard.Self = l.name, l.settings.Connection, connection, state.identity.User
	ctx, cancel := context.WithCancel(ctx)
	running := engine.Start(ctx, settings)
	defer running.Wait()
	defer cancel()
	censuses := make(chan *v1alpha1.ClusterProperties)
	go takeCensuses(ctx, connection, censuses)
	// A pick should know the size of a new member by the time it is Ready.
	var properties *v1alpha1.ClusterProperties
	select {
	case properties = <-censuses:
	case <-time.After(time.Second):
	}
	first := state.identity
	for pings := 0; err == nil; {
		if state.identity.ID != first.ID || state.identity.User != first.User {
			return errors.New("it is another cluster or user than a moment ago")
		}
		state.engine, state.guard, state.properties = running, running.Keeper.State(), properties
		l.publish(state)
		select {
		case <-ctx.Done():
		case properties = <-censuses:
			continue
		case <-running.Keeper.Changed():
			continue
		case <-time.After(wait.Jitter(max(pingEvery, time.Duration(l.claims.count())*pingSpacing)*9/10, 0.1)):
		}
		asked := time.Now()
		if pings++; pings%pingsPerSurvey == 0 {
			state, err = survey(ctx, connection)
		} else {
			state.identity.ID, err = inTime(ctx, connection.ID)
		}
		// One request that is refused at once, as by a server that is being replaced, is no fault yet.
		if err != nil && time.Since(asked) < time.Second {
			state, err = survey(ctx, connection)
		}
		if err != nil {
			state, err = l.rideOut(ctx, running, err)
		}
	}
	return err
}

// rideOut reports a fault, and keeps the engine and its caches in case it soon ends.
func (l *link) rideOut(ctx context.Context, running *engine.Engine, err error) (state linkState, _ error) {
	for since := time.Now(); err != nil && ctx.Err() == nil && time.Since(since) < blip; {
		running.Pause()
		l.publish(linkState{fault: asFault(err, l.config.Host)})
		select {
		case <-ctx.Done():
		case <-time.After(reconnectEvery / 4):
		}
		// An owner that had not heard yet may have set its intent meanwhile.
		running.Pause()
		// A socket that has died in silence would be used again and again.
		if state, err = survey(ctx, running.Connection); errors.Is(err, errSilent) {
			running.Connection.Close()
		}
	}
	if err == nil {
		running.Resume()
	}
	return state, err
}
