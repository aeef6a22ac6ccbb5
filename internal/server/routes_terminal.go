package server

func (s *Server) addTerminalRoutes() {}
