package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
)

const (
	// uploadPatience is how long the cluster stays down for a snapshot that does not come.
	uploadPatience = time.Minute
	// A restore's revision comes from the clock. It is then ahead of any that a client has seen, so every watch starts again.
	revisionsPerMillisecond = 100
)

// Restore is a request for one. Its ID starts with the SHA-256 of the file.
type Restore struct{ ID, Listen, Peer string }

// Restore waits for the snapshot on a loopback address, and puts it in the data's place. If none comes, the data stays.
func (v Volume) Restore(ctx context.Context, request Restore) error {
	staged, handled := "restore-"+request.ID, "handled-"+request.ID
	isStaged, err := v.has(staged)
	isHandled, otherErr := v.has(handled)
	if err = errors.Join(err, otherErr); err == nil && !isStaged && !isHandled {
		err = v.receive(ctx, request, staged)
	}
	if err == nil {
		err = errors.Join(os.WriteFile(v.path(handled), nil, 0o600), flush(string(v)))
	}
	if err != nil {
		return err
	}
	return v.swapIn(staged)
}

func (v Volume) receive(ctx context.Context, request Restore, staged string) error {
	var once sync.Once
	mux := http.NewServeMux()
	server := &http.Server{Addr: request.Listen, Handler: mux, ReadHeaderTimeout: uploadPatience, ReadTimeout: time.Hour}
	stopped := make(chan error, 1)
	stop := sync.OnceFunc(func() { stopped <- server.Shutdown(ctx) })
	mux.HandleFunc("PUT /"+request.ID, func(w http.ResponseWriter, r *http.Request) {
		err := errors.New("another upload has begun")
		once.Do(func() { err = v.stage(r.Body, request, staged) })
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
		go stop()
	})
	defer time.AfterFunc(uploadPatience, stop).Stop()
	defer context.AfterFunc(ctx, stop)()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return cmp.Or(<-stopped, ctx.Err())
}

func (v Volume) stage(upload io.Reader, request Restore, staged string) error {
	file, err := os.Create(v.path("upload"))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer os.RemoveAll(v.path(draftFolder))
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), upload)
	if err := errors.Join(err, file.Close(), os.RemoveAll(v.path(draftFolder))); err != nil {
		return err
	}
	if !strings.HasPrefix(request.ID, hex.EncodeToString(hash.Sum(nil))) {
		return errors.New("the file that came is not the one that was announced")
	}
	tool := snapshot.NewV3(zap.NewNop())
	status, err := tool.Status(file.Name())
	if err != nil {
		return err
	}
	bump := max(1, time.Now().UnixMilli()*revisionsPerMillisecond-status.Revision)
	err = tool.Restore(snapshot.RestoreConfig{
		SnapshotPath: file.Name(), OutputDataDir: v.path(draftFolder), Name: "default", PeerURLs: []string{request.Peer},
		InitialCluster: "default=" + request.Peer, InitialClusterToken: request.ID, RevisionBump: uint64(bump), MarkCompacted: true,
	})
	if err != nil {
		return err
	}
	return v.finish(staged)
}
