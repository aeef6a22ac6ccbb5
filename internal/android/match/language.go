package match

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// The words on common buttons. They let Save be found as Speichern where nothing
// else could tell, and keep it from being taken for Delete or Löschen.
//
// Each line is one meaning. One that starts with ! is grave: a label that gains
// or loses it is another label, whatever else it shares.
// From "help" on they name places, not actions.
const lexicon = `
ok, okay, got it, aceptar, d'accord, tamam, oke, ок, хорошо, حسنًا, حسناً, موافق, אישור, ठीक है, 确定, 確定, 확인
yes, ja, oui, sí, sim, sì, evet, ya, tak, да, نعم, כן, हां, 是, はい, 예
!no, not, don't, never, nein, nicht, non, pas, não, nee, niet, hayır, tidak, jangan, nie, нет, не, لا, عدم, לא, नहीं, 否, 不, いいえ, しない, 아니요, 안함
!cancel, abbrechen, annuler, cancelar, annulla, annuleren, iptal, batal, anuluj, отмена, отменить, إلغاء, ביטול, रद्द करें, 取消, キャンセル, 취소
save, speichern, enregistrer, guardar, salvar, salva, opslaan, kaydet, simpan, zapisz, сохранить, حفظ, שמירה, שמור, सेव करें, 保存, 儲存, 저장
!delete, remove, erase, trash, löschen, entfernen, supprimer, effacer, eliminar, borrar, excluir, remover, apagar, elimina, rimuovi, verwijderen, sil, hapus, usuń, удалить, حذف, إزالة, מחיקה, מחק, मिटाएं, 删除, 刪除, 削除, 삭제
!discard, verwerfen, descartar, scarta, odrzuć, تجاهل, 舍弃, 破棄
!reset, wipe, clear, zurücksetzen, réinitialiser, restablecer, redefinir, reimposta, sıfırla, сбросить, 重置, リセット, 초기화
!pay, buy, purchase, bezahlen, kaufen, payer, acheter, pagar, comprar, paga, acquista, betalen, kopen, bayar, beli, kup, оплатить, купить, دفع, شراء, 支付, 购买, 購入, 결제, 구매
!send, submit, senden, envoyer, enviar, invia, verzenden, gönder, kirim, wyślij, отправить, إرسال, שליחה, भेजें, 发送, 送信, 보내기
!stop, stopp, arrêter, detener, parar, interrompi, stoppen, durdur, zatrzymaj, остановить, стоп, إيقاف, 停止, 중지
!pause, pausieren, pausar, pausa, duraklat, jeda, пауза, 暂停, 일시중지
!sign out, log out, logout, abmelden, se déconnecter, cerrar sesión, sair, esci, uitloggen, çıkış yap, wyloguj, выйти, تسجيل الخروج, 退出登录, ログアウト, 로그아웃
sign in, log in, login, anmelden, se connecter, connexion, iniciar sesión, entrar, accedi, inloggen, giriş yap, masuk, zaloguj, войти, تسجيل الدخول, 登录, ログイン, 로그인
!sign up, register, create account, registrieren, s'inscrire, registrarse, registrati, daftar, регистрация, 注册, 회원가입
allow, zulassen, erlauben, autoriser, permitir, consenti, toestaan, izinkan, zezwól, разрешить, السماح, سماح, 允许, 許可, 허용
!deny, decline, reject, block, ablehnen, refuser, denegar, rechazar, negar, recusar, rifiuta, weigeren, reddet, tolak, запретить, отклонить, رفض, 拒绝, 拒否, 거부
accept, agree, akzeptieren, accepter, aceitar, accetta, принять, قبول, 同意, 동의
!off, disable, deaktivieren, désactiver, desactivar, desativar, disattiva, отключить, выключить, 끄기
enable, aktivieren, activer, activar, ativar, attiva, включить, 켜기
next, continue, weiter, suivant, continuer, siguiente, continuar, próximo, avanti, continua, volgende, ileri, lanjut, dalej, далее, продолжить, التالي, متابعة, הבא, 下一步, 继续, 次へ, 다음
back, previous, navigate up, go back, zurück, nach oben, retour, précédent, atrás, voltar, indietro, terug, geri, kembali, wstecz, назад, رجوع, חזרה, 返回, 戻る, 뒤로
done, finish, fertig, terminé, listo, hecho, concluído, fatto, klaar, bitti, selesai, gotowe, готово, تم, סיום, 完成, 完了, 완료
close, dismiss, schließen, fermer, cerrar, fechar, chiudi, sluiten, kapat, tutup, zamknij, закрыть, إغلاق, סגירה, 关闭, 閉じる, 닫기
skip, überspringen, ignorer, omitir, pular, salta, overslaan, atla, lewati, pomiń, пропустить, تخطي, 跳过, スキップ, 건너뛰기
start, starten, démarrer, iniciar, avvia, başlat, mulai, начать, بدء, 开始, 開始, 시작
add, hinzufügen, ajouter, añadir, agregar, adicionar, aggiungi, toevoegen, ekle, tambah, dodaj, добавить, إضافة, הוספה, 添加, 追加, 추가
edit, bearbeiten, modifier, editar, modifica, bewerken, düzenle, edytuj, изменить, تعديل, עריכה, 编辑, 編集, 수정
share, teilen, partager, compartir, compartilhar, condividi, delen, paylaş, bagikan, udostępnij, поделиться, مشاركة, שיתוף, 分享, 共有, 공유
search, suchen, suche, rechercher, buscar, pesquisar, cerca, zoeken, telusuri, szukaj, поиск, بحث, חיפוש, 搜索, 検索, 검색
settings, einstellungen, paramètres, ajustes, configuración, configurações, impostazioni, instellingen, ayarlar, setelan, ustawienia, настройки, الإعدادات, הגדרות, 设置, 設定, 설정
more options, weitere optionen, plus d'options, más opciones, mais opções, altre opzioni, ещё, مزيد من الخيارات, 更多选项, その他のオプション, 옵션 더보기
help, hilfe, aide, ayuda, ajuda, aiuto, yardım, bantuan, pomoc, справка, مساعدة, עזרה, 帮助, ヘルプ, 도움말
profile, profil, perfil, profilo, profiel, профиль, الملف الشخصي, פרופיל, 个人资料, プロフィール, 프로필
notifications, benachrichtigungen, notificaciones, notificações, notifiche, meldingen, bildirimler, уведомления, الإشعارات, התראות, 通知, 알림
phone, telefon, téléphone, teléfono, telefone, telefono, telefoon, телефон, الهاتف, טלפון, 电话, 電話, 전화, 휴대전화
messages, nachrichten, mensajes, mensagens, messaggi, berichten, mesajlar, сообщения, الرسائل, הודעות, 消息, メッセージ, 메시지
camera, kamera, cámara, câmera, fotocamera, камера, الكاميرا, מצלמה, 相机, カメラ, 카메라
`

// meaning is a set of the lexicon's lines.
type meaning uint64

var phrases, grave = func() (phrases map[string]meaning, grave meaning) {
	phrases = map[string]meaning{}
	for i, line := range strings.Split(strings.TrimSpace(lexicon), "\n") {
		line, isGrave := strings.CutPrefix(line, "!")
		if isGrave {
			grave |= 1 << i
		}
		for phrase := range strings.SplitSeq(line, ", ") {
			phrases[phrase] = 1 << i
			if w := words(phrase); len(w) > 1 {
				phrases[strings.Join(w, " ")] = 1 << i
			}
		}
	}
	return phrases, grave
}()

// meanings returns what a label asks for. Long ones are prose, and ask for nothing.
func meanings(folded string, words []string) meaning {
	m := phrases[folded]
	if m != 0 || len(words) > 8 {
		return m
	}
	for i := range words {
		for j := i + 1; j <= min(len(words), i+3); j++ {
			m |= phrases[strings.Join(words[i:j], " ")]
		}
	}
	return m
}

// conflict reports whether two labels ask for different things. The old one
// may have a word that the new one has in a form or language that we lack,
// unless they share words and so a language.
func conflict(old, now meaning, oneLanguage bool) bool {
	switch {
	case old != 0 && now != 0 && old&now == 0:
		return true
	case oneLanguage:
		return (old^now)&grave != 0
	}
	return now&^old&grave != 0
}

// commonplace reports whether a label is on too many screens to tell one from another.
func commonplace(folded string) bool {
	return phrases[folded] != 0 && phrases[folded] < phrases["help"]
}

// mistranslates reports whether a label is in the lexicon and an English one lacks its meaning.
func mistranslates(label, english string) bool {
	m, folded := phrases[fold(label)], fold(english)
	return m != 0 && meanings(folded, words(folded))&m == 0
}

// Frequent words of screens, in the languages that share the Latin script.
var frequent = map[string]map[string]bool{
	"en": set(`the to and of your you for with this is are from on by all new more settings search cancel save delete add edit
		back next done close open show use up options navigate about select off not home time name default allow share create`),
	"de": set(`der die das dem den und oder nicht mit für von zu zum zur aus im ist ein eine sie ihr ihre auf alle neue neu
		einstellungen suchen abbrechen speichern löschen zurück weitere hinzufügen`),
	"fr": set(`le les des et du au aux dans une pour vous votre vos avec est pas sur paramètres rechercher annuler enregistrer supprimer retour ajouter nouvelle`),
	"es": set(`el los las y del con más tu una ajustes configuración buscar guardar eliminar atrás añadir nueva nuevo sesión`),
	"pt": set(`os não da em uma você seu sua mais configurações pesquisar salvar excluir voltar adicionar nova novo`),
	"it": set(`il di che per gli della impostazioni cerca annulla salva elimina indietro aggiungi nuova nuovo`),
	"nl": set(`het een van niet voor instellingen zoeken annuleren opslaan verwijderen terug toevoegen nieuwe`),
	"tr": set(`ve bir için ile ayarlar iptal kaydet sil geri ekle yeni`),
	"id": set(`dan yang untuk anda dengan tidak setelan batal simpan hapus kembali tambah baru`),
	"pl": set(`się nie jest ustawienia szukaj anuluj zapisz usuń wstecz dodaj nowa`),
}

var scripts = []struct {
	name   string
	tables []*unicode.RangeTable
}{
	{"arabic", []*unicode.RangeTable{unicode.Arabic}},
	{"hebrew", []*unicode.RangeTable{unicode.Hebrew}},
	{"cyrillic", []*unicode.RangeTable{unicode.Cyrillic}},
	{"greek", []*unicode.RangeTable{unicode.Greek}},
	{"cjk", []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana}},
	{"hangul", []*unicode.RangeTable{unicode.Hangul}},
	{"thai", []*unicode.RangeTable{unicode.Thai}},
	{"indic", []*unicode.RangeTable{unicode.Devanagari, unicode.Bengali, unicode.Tamil, unicode.Telugu}},
}

func rightToLeft(language string) bool { return language == "arabic" || language == "hebrew" }

// guessLanguage returns the language or script of a screen, or "". Latin names
// turn up in every language, so another script needs only a third of the labels.
func guessLanguage(labels []label) string {
	labels = spread(labels, 200)
	byScript, byWords, lettered := map[string]int{}, map[string]int{}, 0
	for _, l := range labels {
		if l.text == withheld || !strings.ContainsFunc(l.text, isLetter) {
			continue
		}
		lettered++
		for _, script := range scripts {
			if strings.ContainsFunc(l.text, func(r rune) bool { return r > 0x36f && unicode.In(r, script.tables...) }) {
				byScript[script.name]++
			}
		}
		for _, word := range words(l.folded) {
			for language, known := range frequent {
				if known[word] {
					byWords[language]++
				}
			}
		}
	}
	if script := winner(byScript); script != "" && 3*byScript[script] >= lettered {
		return script
	}
	return winner(byWords)
}

// winner returns the key with more votes than any other, or "".
func winner(votes map[string]int) string {
	keys := slices.SortedFunc(maps.Keys(votes), func(a, b string) int { return votes[b] - votes[a] })
	if len(keys) == 0 || len(keys) > 1 && votes[keys[0]] == votes[keys[1]] {
		return ""
	}
	return keys[0]
}
