package server

func (s *Server) addTeachRoutes() {}
