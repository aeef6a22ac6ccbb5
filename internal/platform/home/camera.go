package home

import "fmt"

const streamKeyFile = "rtmp-key"

// StreamKey returns the key that a publisher of RTMP must show, which is made on first use.
func (d Dir) StreamKey() (string, error) {
	data, err := d.Secret(streamKeyFile, randomSecret)
	if err != nil {
		return "", err
	}
	key, err := parseSecret(data)
	if err != nil {
		return "", fmt.Errorf("the stream key in %s %w; make a new one with `sf camera key --rotate`", d.Path("secrets", streamKeyFile), err)
	}
	return key, nil
}

// RotateStreamKey replaces that key, sound or not.
func (d Dir) RotateStreamKey() error {
	unlock, err := d.lockSecrets()
	if err != nil {
		return err
	}
	defer unlock()
	_, err = d.writeSecret(streamKeyFile, randomSecret)
	return err
}

// Microphone returns the path of an Android's named pipe of sound, which is alone in its folder.
func (d Dir) Microphone(uid string) string { return d.Path("run", "mic", uid, "pcm") }
