from moved import forward

forward("sedd", globals())
