package server

func (s *Server) addDesktopRoutes() {}
