package channel

import (
	"cmp"
	"crypto/rand"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const (
	maxURL = 2000
	// maxHost has room for the longest name in the DNS, and a port.
	maxHost = 260
)

var (
	groups = []string{api.EventsApprovals, api.EventsAttention, api.EventsFailures, api.EventsTunnels}

	namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,39}$`)
	hostPattern = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?$`)
	// A credential goes into a header or a path as it is. Lengths are checked apart: a long
	// counted repeat takes megabytes to compile, in every sf and every sidecar.
	credentialPattern = regexp.MustCompile(`^\w[\w:.-]*$`)
)

// maxChat has room for the 80 characters of a name in Slack.
const maxChat = 1 + 80*4

// A shape is what a platform's ids look like.
type shape struct {
	chat, person         *regexp.Regexp
	chatHint, personHint string
}

var shapes = map[api.ChannelKind]shape{
	api.ChannelSlack: {
		regexp.MustCompile(`^([A-Z][A-Z\d]{2,}|#[\p{L}\p{N}_.-]+)$`), regexp.MustCompile(`^[UW][A-Z\d]*\d[A-Z\d]*$`),
		"a channel's id, such as C0123456789, or #name", "a member's id, such as U0123456789, from their profile's menu",
	},
	api.ChannelTelegram: {
		regexp.MustCompile(`^(-?[1-9]\d{0,18}|@\w{4,32})$`), regexp.MustCompile(`^[1-9]\d{0,18}$`),
		"a chat's number, such as -1001234567890, or a public one's @name", "a user's number, such as 123456789",
	},
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

func key(name string) string { return strings.ToLower(name) }

// parse checks a request, and draws the secrets that are the farm's to choose.
func parse(req api.ChannelRequest) (r record, c courier.Credentials, err error) {
	for _, field := range []*string{&req.Name, &req.FarmURL, &req.URL, &req.Chat, &req.Token, &req.AppToken, &req.SigningSecret, &req.APIURL} {
		*field = strings.TrimSpace(*field)
	}
	if !namePattern.MatchString(req.Name) {
		return r, c, invalid("name: give up to 40 letters, digits, dashes or underscores, starting with a letter or digit")
	}
	if err := checkFields(req); err != nil {
		return r, c, err
	}
	r = record{Name: req.Name, Kind: req.Kind, Target: req.Chat, APIURL: req.APIURL, Inbound: req.Inbound || req.SigningSecret != ""}
	c = courier.Credentials{URL: req.URL, Token: req.Token, AppToken: req.AppToken, Secret: req.SigningSecret}
	if req.FarmURL != "" {
		u, err := parseURL("farm_url", req.FarmURL)
		if err != nil {
			return r, c, err
		}
		if r.FarmURL = origin(u); !strings.EqualFold(r.FarmURL, strings.TrimSuffix(req.FarmURL, "/")) {
			return r, c, invalid("farm_url: give only the scheme and the host, as in https://farm.example.com")
		}
	}
	if req.Kind == api.ChannelWebhook {
		u, err := parseURL("url", req.URL)
		if err != nil {
			return r, c, err
		}
		r.Target, c.Secret = origin(u), courier.NewWebhookSecret()
	} else if err := checkChat(req); err != nil {
		return r, c, err
	}
	if req.Inbound {
		c.Secret = rand.Text()
	}
	if len(req.Events) == 0 {
		req.Events = groups
	}
	err = r.change(api.ChannelPatchRequest{Events: &req.Events, Approvers: &req.Approvers}, c)
	return r, c, err
}

// checkFields refuses what belongs to another kind of channel.
func checkFields(req api.ChannelRequest) error {
	takes, known := map[api.ChannelKind][]string{
		api.ChannelWebhook:  {"url"},
		api.ChannelSlack:    {"chat", "token", "app_token", "signing_secret", "api_url"},
		api.ChannelTelegram: {"chat", "token", "inbound", "api_url"},
	}[req.Kind]
	if !known {
		return invalid("kind: use webhook, slack or telegram")
	}
	for field, given := range map[string]bool{
		"url": req.URL != "", "chat": req.Chat != "", "token": req.Token != "", "app_token": req.AppToken != "",
		"signing_secret": req.SigningSecret != "", "inbound": req.Inbound, "api_url": req.APIURL != "",
	} {
		if given && !slices.Contains(takes, field) {
			return invalid("%s: a channel of the kind %s has none; it takes %s", field, req.Kind, strings.Join(takes, ", "))
		}
	}
	return nil
}

func checkChat(req api.ChannelRequest) error {
	if shape := shapes[req.Kind]; len(req.Chat) > maxChat || !shape.chat.MatchString(req.Chat) {
		return invalid("chat: give %s", shape.chatHint)
	}
	for field, value := range map[string]string{"token": cmp.Or(req.Token, "-"), "app_token": req.AppToken, "signing_secret": req.SigningSecret} {
		// A shorter one would not be masked.
		if value != "" && (len(value) < 16 || len(value) > 500 || !credentialPattern.MatchString(value)) {
			return invalid("%s: give it whole and alone, as the platform shows it: one word of 16 to 500 characters", field)
		}
	}
	if req.AppToken != "" && req.SigningSecret != "" {
		return invalid("give app_token or signing_secret, not both: in Socket Mode, Slack posts nothing to the farm")
	}
	if req.Inbound && req.FarmURL == "" {
		return invalid("farm_url: Telegram needs it to post answers to the farm; without inbound, the farm fetches them")
	}
	if req.APIURL == "" {
		return nil
	}
	u, err := parseURL("api_url", req.APIURL)
	if err != nil {
		return err
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return invalid("api_url: give it with no login and no query")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme != "https" && u.Hostname() != "localhost" && !ip.IsLoopback() {
		return invalid("api_url: the bot's token goes there, so off this machine it must start with https://")
	}
	return nil
}

// parseURL does not quote the URL, which may hold a key.
func parseURL(field, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxURL || len(u.Host) > maxHost || u.Scheme != "http" && u.Scheme != "https" || !hostPattern.MatchString(u.Host) {
		return nil, invalid("%s: give a URL of at most %d bytes that starts with https:// or http://, and a host in ASCII", field, maxURL)
	}
	return u, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// change applies a patch, or says what is wrong with it.
func (r *record) change(patch api.ChannelPatchRequest, c courier.Credentials) error {
	if patch.Paused != nil {
		r.Paused = *patch.Paused
	}
	if patch.Events != nil {
		if r.Events = set(*patch.Events, strings.ToLower); len(r.Events) == 0 {
			return invalid("events: name at least one of %s; to send nothing, pause the channel", strings.Join(groups, ", "))
		}
		for _, group := range r.Events {
			if !slices.Contains(groups, group) {
				return invalid("events: there is no %.40q%s; use %s", group, suggest.Hint(group, groups), strings.Join(groups, ", "))
			}
		}
	}
	if patch.Approvers != nil {
		r.Approvers = set(*patch.Approvers, strings.ToUpper)
	}
	switch {
	case len(r.Approvers) == 0:
		return nil
	case len(r.Approvers) > api.MaxApprovers:
		return api.Errorf(api.CodeTooLarge, "approvers: a channel has %d at most", api.MaxApprovers)
	case r.Kind == api.ChannelWebhook:
		return invalid("approvers: a webhook takes no answers; its receiver can give one through the API")
	case r.Kind == api.ChannelSlack && c.AppToken == "" && c.Secret == "":
		return invalid("approvers: answers from Slack need an app-level token or the signing secret; add the channel with one")
	case !slices.Contains(r.Events, api.EventsApprovals):
		return invalid("approvers: they would have nothing to answer; put approvals among the events")
	}
	for _, id := range r.Approvers {
		if shape := shapes[r.Kind]; len(id) > 32 || !shape.person.MatchString(id) {
			return invalid("approvers: %.40q is not %s; a name will not do, since people can change theirs", id, shape.personHint)
		}
	}
	return nil
}

// set returns the words that are not blank, each in one case and once.
func set(words []string, fold func(string) string) []string {
	clean := []string{}
	for _, word := range words {
		if word = strings.TrimSpace(word); word != "" {
			clean = append(clean, fold(word))
		}
	}
	slices.Sort(clean)
	return slices.Compact(clean)
}
