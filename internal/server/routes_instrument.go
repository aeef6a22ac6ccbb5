package server

func (s *Server) addTestRoutes() {
	postTask(s, operate("test", "automation/tests", "Run the tests of a test APK"), s.Automation.Test)
}
