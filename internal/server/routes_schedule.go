package server

func (s *Server) addScheduleRoutes() {}
