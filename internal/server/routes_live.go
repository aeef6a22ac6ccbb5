package server

func (s *Server) addLiveRoutes() {}
