from moved import forward

forward("server", globals())
