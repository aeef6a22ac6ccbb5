package adbrun

import (
	"encoding/binary"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// knowsPeers tries isOwn on a connection of our own: some sandboxes do not answer.
func knowsPeers(listener net.Listener) bool {
	near, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		return false
	}
	defer near.Close()
	_, known := owner(near.LocalAddr(), near.RemoteAddr())
	return known
}

// isOwn reports whether a connection on loopback was made by this user, or by root.
func isOwn(conn net.Conn) bool {
	uid, known := owner(conn.RemoteAddr(), conn.LocalAddr())
	return known && (uid == 0 || uid == os.Geteuid())
}

// diagID is the kernel's inet_diag_sockid. Ports and addresses are in network order.
type diagID struct {
	FromPort, ToPort [2]byte
	From, To         [16]byte
	Interface        uint32
	Cookie           [2]uint32
}

// owner asks the kernel, by sock_diag, whose socket is connected from one address to another.
func owner(from, to net.Addr) (uid int, known bool) {
	var request struct {
		unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     diagID
	}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.Family, request.Protocol, request.States = unix.AF_INET, unix.IPPROTO_TCP, ^uint32(0)
	id, source, target := &request.ID, from.(*net.TCPAddr), to.(*net.TCPAddr)
	binary.BigEndian.PutUint16(id.FromPort[:], uint16(source.Port))
	binary.BigEndian.PutUint16(id.ToPort[:], uint16(target.Port))
	copy(id.From[:], source.IP.To4())
	copy(id.To[:], target.IP.To4())
	id.Cookie = [2]uint32{^uint32(0), ^uint32(0)} // any

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	question, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil || unix.Sendto(fd, question, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
		return 0, false
	}
	var answer struct {
		unix.NlMsghdr
		_          [4]uint8
		ID         diagID
		_          [3]uint32
		UID, Inode uint32
	}
	buffer := make([]byte, 4096)
	n, err := unix.Read(fd, buffer)
	if err == nil {
		_, err = binary.Decode(buffer[:n], binary.NativeEndian, &answer)
	}
	// A socket that its process has closed has no inode, and passes for root's. A listener has no far port.
	return int(answer.UID), err == nil && answer.Type == unix.SOCK_DIAG_BY_FAMILY && answer.Inode != 0 && answer.ID.ToPort == id.ToPort
}
