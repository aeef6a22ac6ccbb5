package scale

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// devicesEnv makes this program serve simulated Androids, with their data in the folder that it names.
const devicesEnv = "SF_SCALE_DEVICES"

// devices is a process of simulated Androids, each on a loopback port.
type devices struct {
	addresses []string

	mu      sync.Mutex
	orders  io.Writer
	answers *bufio.Reader
}

// The devices' niceness. Real ones would not run on the daemon's cores, so where
// times are taken they give way. On a busy machine that would starve them.
const (
	givingWay = 19
	asEquals  = 0
)

func startDevices(t testing.TB, count, niceness int) *devices {
	cmd := exec.Command("nice", "-n", strconv.Itoa(niceness), os.Args[0], strconv.Itoa(count))
	cmd.Env, cmd.Stderr = append(os.Environ(), devicesEnv+"="+t.TempDir()), os.Stderr
	orders := dt.Must(cmd.StdinPipe())(t)
	d := &devices{orders: orders, answers: bufio.NewReader(dt.Must(cmd.StdoutPipe())(t)), addresses: make([]string, count)}
	check(t, cmd.Start())
	t.Cleanup(func() {
		orders.Close()
		check(t, cmd.Wait())
	})
	for i := range d.addresses {
		dt.Must(fmt.Fscanln(d.answers, &d.addresses[i]))(t)
	}
	return d
}

// hang makes the farm's Android with this id take commands and answer none, or answer again.
func (d *devices) hang(id int, hung bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintln(d.orders, id-1, hung)
	_, err := d.answers.ReadString('\n')
	return err
}

// serveDevices is the other side of devices. It returns when its input ends.
func serveDevices(dir string, count int) error {
	androids := make([]*simdroid.Android, count)
	for i := range androids {
		android, err := simdroid.Boot(simdroid.Config{DataDir: filepath.Join(dir, strconv.Itoa(i)), Serial: fmt.Sprint("scale", i)})
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go func() { _ = android.ServeConn(context.Background(), conn) }() // the daemon learns why it ended
			}
		}()
		androids[i] = android
		fmt.Println(listener.Addr())
	}
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); fmt.Println("done") {
		var index int
		var faults simdroid.Faults
		if _, err := fmt.Sscan(orders.Text(), &index, &faults.Hang); err != nil {
			return err
		}
		androids[index].SetFaults(faults)
	}
	return nil
}
