package controlplane

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// Ports come from below the ephemeral range, so that no outgoing connection takes one
// between the check and the start, or while the cluster is stopped.
const firstPort, portCount, portTries = 12000, 20000, 100

type ports struct {
	APIServer int `json:"apiServer"`
	Etcd      int `json:"etcd"`
	EtcdPeer  int `json:"etcdPeer"`
}

// claims keeps the sockets of claim from the garbage collector, which would close them.
var claims sync.Map

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
func url(port int) string     { return "https://" + address(port) }

func loadOrPickPorts(file string) (ports, error) {
	var p ports
	all := []*int{&p.APIServer, &p.Etcd, &p.EtcdPeer}
	stored, err := os.ReadFile(file)
	if err == nil {
		if err := json.Unmarshal(stored, &p); err != nil {
			return p, fmt.Errorf("%s: %w", file, err)
		}
		for _, port := range all {
			claim(*port) // A pod that restarts has it already.
			if !isFree(*port) {
				return p, fmt.Errorf("port %d, named in %s, is in use: is this sandbox running already?", *port, file)
			}
		}
		return p, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	for _, port := range all {
		if *port, err = freePort(); err != nil {
			return p, err
		}
	}
	if stored, err = json.Marshal(p); err != nil {
		return p, err
	}
	return p, os.WriteFile(file, stored, 0o600)
}

func freePort() (int, error) {
	for range portTries {
		if port := firstPort + rand.IntN(portCount); claim(port) && isFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free port on " + loopback)
}

// claim holds the UDP port of the same number until this process ends. A server takes a while to bind
// its TCP port, and in that time another sandbox would find it free.
func claim(port int) bool {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(loopback), Port: port})
	if err == nil {
		claims.Store(port, socket)
	}
	return err == nil
}

func isFree(port int) bool {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback), Port: port})
	return err == nil && listener.Close() == nil
}
