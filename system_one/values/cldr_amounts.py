"""From CLDR 49, by `python -m scripts.generate_locales`. Edit that."""

# ruff: noqa: E501
# Signs and codes, with _ for a space: by their currency's decimals, whether its countries write a
# decimal comma, and whether they put the day first. None is not settled.
CURRENCIES: dict[tuple[int | None, bool | None, bool], str] = {
    (0, False, False): """
        IRR JPY JP¥ KPW KRW KR₩ ر.إ. ریال ₩
    """,
    (0, False, True): """
        IQD LS MMK S SOS SYP UGX USh YER د.ع. ر.ي. ل.س.
    """,
    (0, None, False): """
        AFN BIF FBu ؋
    """,
    (0, None, True): """
        Ar CF DJF FCFA Fdj Gs. KMF MGA PYG RF RWF VT VUV XAF ₲
    """,
    (0, True, False): """
        Ft HUF
    """,
    (0, True, True): """
        $CL $CO ALL CFP CFPF CLP COP FCFP FG F_CFA GNF IDR ISK Ikr LAK LBP Lekë Rp VND XOF XPF £LB فرانک_CFA ل.ل. සිෆ්එ
        ₫ ₭
    """,
    (2, False, False): """
        $US $_SU $_US B/. BTN CNY CN¥ ERN MNT NPR NT$ Nfk Nu. PAB PHP TWD US$ USD ¥CN щ.д. नेरू ₮ ₱ 元
    """,
    (2, False, True): """
        $A $AU $BM $BZ $EC $FJ $HK $MX $NA $NZ $SB $SG $TT $WS $_AU $_HK $_NZ $_SG $_ZN A$ AED AU$ AUD AUD$ BBD BDT BM$
        BMD BS$ BSD BWP BZ$ BZD Bds$ CUP D DOP EC$ EGP EG£ ETB FJ$ FJD FKP GBP GB£ GHS GH₵ GIP GMD GTQ GYD HK$ HKD HNL
        ILS INR JM$ JMD KES KHR KYD Ksh LKR LRD LSL Le M MK MVR MWK MX$ MXN MYR NAD NGN NIO NIS NZ$ NZD NZD$ P PEN PGK
        PKR Q QAR RD$ RM Rf Rs. S$ S/ SAR SBD SDG SGD SHP SI$ SLE SSP T$ THB TH฿ TOP TSh TTD TZS UK£ WS$ WST XCD ZMW ZWG
        ZiG £ £FK £GB £GI £_RU ЛСЛ ج.س. ج.م. د.إ. ر ر.س. ر.ق. ރ. ৳ රු. ฿ ብር ៛ ₦ ₪ ₹
    """,
    (2, None, False): """
        $CA CA$ CAD EUR KA$ €
    """,
    (2, None, True): """
        ANG AWG AZN Afl. Br C$ CHF Cf Cg Cg. E Kg. L MOP MOP$ MUR Rs SCR SR SZL XCG ƒ ₼
    """,
    (2, True, False): """
        R ZAR
    """,
    (2, True, True): """
        $AR $BN $SR $UY AMD AOA ARS BAM BGN BND BOB BR$ BRL BYN Bs Bs.S CDF CRC CVE CZK DA DKK DZD Db Dkr FC G GEL HTG
        KGS KM KZT Kz Kč MAD MDL MKD MRU MTn MZN NOK Nkr PLN R$ RON RSD RUB SEK SRD STN TJS TMT TRY UAH UM UYU UZS VES
        den din. kr soʻm zł КМ Кч ТМТ Тл ден. дин. зл лв. сом сўм ֏ أ.م. د.ج. د.م. ₡ ₴ ₸ ₺ ₽ ₾
    """,
    (3, False, True): """
        BHD JOD KWD OMR د.أ. د.ب. د.ك. ر.ع.
    """,
    (3, True, True): """
        DT LYD TND د.ت. د.ل.
    """,
    (None, False, False): """
        ¥
    """,
    (None, False, True): """
        K
    """,
    (None, None, False): """
        $
    """,
    (None, True, True): """
        kr.
    """,
}
# Languages, then each power of ten with its words. a|b is a and ab. A word with < comes before its number.
SCALES = """
af=3:duisend;6:miljoen;9:miljard,mjd;12:biljoen,bn
ak=3:apem<,mpem<;6:ɔpepem<;9:ɔpepepem<;12:ɔpepepepem<
am=3:ሺ;6:ሚ|ሊዮን;9:ቢ|ሊዮን;12:ት|ሪሊዮን
ar=3:آلاف,ألف;6:ملايين,مليون;9:مليار;12:ترليون
as=3:হাজাৰ;5:লাখ;6:নিযুত;8:নিঃ;9:শঃ কঃ,শঃ কোঃ,শঃকোঃ,শত কোটি;12:শঃ পঃ,শঃপঃ,শত পৰাৰ্দ্ধ
ast=3:millar|es;6:millones,millón
az=3:min;6:milyon,mln;9:milyard,mlrd;12:trilyon,trln
ba tt=3:мең;6:миллион,млн;9:миллиард,млрд;12:триллион,трлн
bal=3:h;9:kr
be=3:тыс|яч|а|ў,тысячы;6:млн,мільён|а|ў,мільёны;9:млрд,мільярд|а|ў,мільярды;12:трлн,трыльён|а|ў,трыльёны
bew=3:rb,rèbu;6:jt,juta;9:m|iliar;12:triliun
bg=3:хил|яди;6:милион|а,млн;9:милиард|а,млрд;12:трилион|а,трлн
blo=3:baa kotoku<,kotoku<,kt<,ɩkotoku<,ɩkt<;6:baa gakuli<,bkl<,bʊkuli<,gakuli<,gkl<;9:akl<,akulo<,baa ŋkulo<,ŋkl<,ŋkulo<;12:akr<,akrǝ<,baa ŋkrǝ<,ŋkr<,ŋkrǝ<
bn=3:হা|জার;5:লা|খ;7:কো|টি;10:শত কো;11:কো;12:লা.কো,লাখ কোটি
bqi fa=3:هزار;6:میلیون;9:میلیارد;12:تریلیون,هزارمیلیارد
br=3:a viliadoù,miliad,viliad;6:a v/milionoù,milion,v/milion;9:a viliardoù,miliard,viliard;12:a v/bilionoù,bilion,v/bilion
brh ur=3:ہزار;5:لاکھ;7:کروڑ;9:ارب;11:کھرب;12:ٹریلین
brx=3:के,रोजा;6:एम,निजुत;9:बि|लियन;12:ति,त्रिलियन
bs=3:hilj|ada,hiljade,хиљ;6:mil|ion|a,мил;9:milijarda,milijarde,milijardi,mlrd,млрд;12:bil|ion|a,бил
ca=3:miler|s;6:milions,milió;9:km,miler de milions,milers de milions;12:b|ilions,bilió
ce=3:эзар;6:миллион,млн;9:миллиард,млрд;12:триллион,трлн
ceb=3:ka libo;6:ka milyon;9:b,ka bilyon;12:ka trilyon
chr=3:ꭲꮿꭶᏼꮅ;6:ꭲᏻꮖꮧꮕꮫ;9:b,ꭲꮿꮤꮃꮧꮕꮫ;12:ꭲꮿꮶꭰꮧꮕꮫ
cop=3:thousand;6:million;9:b|illion;12:trillion
cs=3:tis|íc|e;6:mil|ion|u,miliony,milionů;9:miliard|a,miliardy,mld;12:bil|ion|u,biliony,bilionů
cv=3:пин;6:млн;9:млрд;12:трлн
cy=3:mil;6:miliwn;9:b|iliwn;12:triliwn
da=3:t|usind;6:million|er,mio;9:mia,milliard|er;12:billion|er,bio
de=3:tausend;6:million|en,mio;9:milliarde|n,mrd;12:billion|en,bio
dsb=3:tys|ac;6:milion|a,milionow,miliony,mio;9:miliarda,miliardow,miliardy,miliarźe,mrd;12:bil|ion|a,bilionow,biliony
dz=3:སྟོང་ཕྲག<;4:ཁྲི་ཕྲག<;5:འབུམ་ཕྲག<;6:ས་ཡ་<;7:བྱེ་བ་<;8:དུང་ཕྱུར་<;10:དུང་ཕྱུར་བརྒྱ་<;11:དུང་ཕྱུར་སྟོང<;12:དུང་ཕྱུར་ཁྲི་<;13:དུང་ཕྱུར་འབུམ་<;14:དུང་ཕྱུར་ས་ཡ་<
ee=3:akpe<;6:miliɔn<;9:b|iliɔn<;12:triliɔn|<
el=3:χιλ|ιάδα,χιλιάδεσ;6:εκ|ατομμύρια,εκατομμύριο;9:δισ|εκατομμύρια,δισεκατομμύριο;12:τρισ|εκατομμύρια,τρισεκατομμύριο
en=3:thousand,𐑔𐑬𐑟𐑩𐑯𐑛;5:l|akh;6:million,𐑥𐑦𐑤𐑘𐑩𐑯;7:cr|ore;9:b|illion,bn,𐑚𐑦𐑤𐑘𐑩𐑯;10:kcr;12:lakh crore,lcr,tn,trillion,𐑑𐑮𐑦𐑤𐑾𐑯
eo=3:mil;6:miliono|j;9:miliardo|j;12:duiliono|j
es=3:mil;6:millones,millón;9:mil m|illones;12:b|illones,billón
et=3:tuh|at;6:miljon|it,mln;9:miljard|it,mld;12:triljon|it,trln
eu=6:milioi;12:b|ilioi
ff=3:𞤵|𞤶𞤵𞤲𞤫𞤪𞤫;6:𞤣|𞤵𞤦𞤵𞤲𞤫𞤪𞤫;9:𞤣𞤵𞤶𞤵𞤲𞤫𞤪𞤫,𞤣𞤶;12:𞤼|𞤵𞤶𞤵𞤲𞤫𞤪𞤫
fi=3:t|uhat|ta;6:milj|oona|a;9:miljardi|a,mrd;12:bilj|oona|a
fil=3:libo,na libo;6:milyon,na milyon;9:b|ilyon,na bilyon;12:na trilyon,trilyon
fo=3:tús|und;6:millión|ir,mió;9:mia,milliard|ir;12:billión|ir,bió
fr=3:mille,millier;6:million|s;9:md,milliard|s;12:billion|s,bn
frr=3:düüsen;6:miljoon;9:miljaard;12:biljoon
fy=3:tûzen;6:miljoen,mln;9:miljard,mld;12:biljoen,bln
ga=3:mhíle,míle;6:mhilliún,milliún;9:b|hilliún,billiún,mbilliún;12:dtrilliún,thrilliún,trilliún
gd=3:mhìle,mìle,mìltean;6:mhillean,millean|an;9:b|hillean,billean|an;12:thrillean,trillean|an
gl=6:millón|s;12:b|illón|s
gsw=3:tsg,tuusig;6:millioon|e,mio;9:milliarde,mrd;12:billioon|e,bio
gu=3:હજાર;5:લાખ;7:કરોડ;9:અબજ;11:નિખર્વ;12:મહાપદ્મ;13:શંકુ;14:જલધિ
ha=3:d|ubu<;6:miliyan<;9:b|iliyan<;12:triliyan<
he=3:אלף;6:מיליון;9:b,מיליארד;12:טריליון
hi=3:thousand,हज़ार;5:l|akh,लाख;7:cr|ore,करोड़,क॰;9:अरब,अ॰;10:kcr;11:खरब,ख॰;12:lakh crore,lcr;13:नील
hr=3:tis|uća,tisuće;6:mil|ijun|a;9:milijarda,milijarde,milijardi,mlr;12:bil|ijun|a
hsb=3:tys|ac;6:milion|aj,milionow,miliony,mio;9:miliarda,miliardow,miliardy,miliardźe,mrd;12:bil|ion|aj,bilionow,biliony
hu=3:e|zer;6:millió;9:milliárd,mrd;12:b|illió
hy=3:հազար,հզր;6:միլիոն,մլն;9:միլիարդ,մլրդ;12:տրիլիոն,տրլն
ia=3:mil|le|s;6:million|es,mln;9:milliardo|s,mld;12:billion|es,bln
id=3:rb,ribu;6:jt,juta;9:m|iliar;12:triliun
ig=3:puku;6:nde;9:ijeri;12:puku ijeri
is=3:þ|úsund;6:milljón|ir;9:ma,milljarðar,milljarður;12:billjón|ir,bn
it=3:mila;6:milione,milioni,mln;9:miliardi,miliardo,mld;12:bln,mila miliardi,mille miliardi
ja=4:万;8:億;12:兆;16:京
jv=3:è|wu;6:y|uta;9:m|ilyar;12:trilyun
ka=3:ათ|ასი;6:მილიონი,მლნ;9:მილიარდი,მლრ|დ;12:ტრილიონი,ტრლ
kaa=3:мың;6:миллион,млн;9:миллиард,млрд;12:триллион,трлн
kab=3:g,n wagim|en;6:n imelyunen,n umilyun;9:l,n imelyaṛen,n umelyaṛ;12:n itrilyunen,n utrilyun
kea=3:mil;6:milhãu;9:mil milhãu,mm;12:bi|lhãu
kek=3:m|il;6:millones,mm;9:m.m,mil de millones;12:trillones
kgp=3:mil;6:mi|lhão| ag;9:bi|lhão| ag;12:tri|lhão| ag
kk=3:м|ың,مىڭ;6:миллион,млн,ملن,ميلليون;9:миллиард,млрд,ملرد,ميلليارد;12:триллион,трлн,ترلن,تريلليون
kl=3:td,tusind;6:million|er,mn;9:md,milliard|er;12:billion|er,bn
km=3:ពាន់;6:លាន;9:ប៊ីលាន;12:ទ្រីលាន
kn=3:ಸಾ|ವಿರ;6:ಮಿ|ಲಿಯನ್;9:ಬಿ|ಲಿಯನ್;12:ಟ್ರಿ|ಲಿಯನ್‌
ko=3:천;4:만;8:억;12:조
kok=3:hoz|ar,हज|ार;5:lak|h,लाख;7:ko|tti,कोटी;9:obz,अब्ज;11:nikh|orv,निख|र्व;14:hoz.nikh,hozar nikhorv,हज.निख,हजार निखर्व
ksh=3:dousend,tsd;6:million|en,milljuhne,mio;9:milliarde|n,milljard|e,mrd;12:billion|en,billjuhn,bio
ku=3:h|ezar;6:milyon,mn;9:milyar,mr;12:tn,trilyon
kxv=3:h|jar;6:mi|llion;9:bi|llion;12:tri|llion
ky=3:миң;6:миллион,млн;9:миллиард,млд;12:триллион,трлн
la=3:m|ille,millia;6:milio|nes,mn;9:md,miliarda,miliardum;12:mil md,milies miliarda,milies miliardum
lb=3:dausend,dsd;6:millioun|en,mio;9:milliard|en,mrd;12:billioun|en,bio
lij=3:mia;6:mio|in,mion;9:miliardi,miliardo,mld;12:bio,mia miliardi
lld=3:m|ile;6:miliun|s,mln;9:miliard,miliarg,mlg;12:biliun|s,bln
lo=3:ພັນ;5:ແສນ;6:ລ້ານ;9:ຕື້;12:ລລ,ລ້ານລ້ານ
lt=3:tūkst|antis,tūkstančiai,tūkstančio,tūkstančių;6:milijonai,milijonas,milijono,milijonų,mln;9:milijardai,milijardas,milijardo,milijardų,mlrd;12:trilijonai,trilijonas,trilijono,trilijonų,trln
lv=3:tūkst|otis,tūkstoši,tūkstošu;6:milj|oni,miljons,miljonu;9:miljardi,miljards,miljardu,mljrd;12:trilj|oni,triljons,triljonu
mk=3:илј|ада,илјади;6:м|ил|ион|и;9:ми|лијарда,милијарди,милј,мј;12:бил|ион|и
ml=3:ആയിരം;6:ദശലക്ഷം;9:b,ബില്യൺ;12:ട്രില്യൺ
mn=3:мян|га;6:сая;9:т.бум,тэрбум;12:и.наяд,их наяд
mr=3:ह|जार;5:लाख;7:कोटी;9:अब्ज;11:खर्व;13:पद्म
mrh=3:sâh<
ms=3:ribu,ريبو;6:j|uta,جوتا;9:b|ilion,بيليون;12:trilion,تريليون
my=3:ထောင်;4:သောင်း;5:သိန်း;6:သန်း;7:ကုဋေ,ဋေ;10:ထ;11:သ|ောင်း;12:သိန်း;13:သန်း;14:ကောဋိ
nb no=3:tusen;6:mill|ion|er;9:milliard|er,mrd;12:bill|ion|er
ne=3:हजार;5:लाख;6:करोड;7:करोड;9:अरब;11:खरब;13:शंख
nl=3:duizend;6:miljoen,mln;9:miljard,mld;12:biljoen,bln
nn=3:tusen;6:mill|ion|ar;9:milliard|ar,mrd;12:bill|ion|ar
oc=3:mila;6:milions;9:mil m,miliards;12:b|ilions
om=3:kuma<;6:miiliyoona<;9:biiliyoona<;12:tiriiliyoona<
or=3:ହ|ଜାର;6:ନି|ୟୁତ;9:ବି,ଶହକୋଟି;12:ଟ୍ରି,ଲକ୍ଷକୋଟି
pa=3:ਹਜ਼ਾਰ;5:ਲੱਖ;7:ਕਰੋੜ;9:ਅਰਬ;11:ਖਰਬ;13:ਨੀਲ
pap=3:mil;6:mion;9:bion;12:trion
pcm=3:taúzan;6:míliọn;9:b|íliọn;12:tríliọn
pl=3:tys|iąc|a,tysiące,tysięcy;6:milion|a,miliony,milionów,mln;9:miliard|a,miliardy,miliardów,mld;12:bilion|a,biliony,bilionów,bln
ps=3:زره;6:میلیونه;9:b,بیلیونه;12:ټریلیونه
pt=3:mil;6:mi|lhão,milhões;9:bi|lhão,bilhões,mil milhões,mm;12:bi|lião,biliões,tri|lhão,trilhões
quc=3:m|il;6:millones,millón,mm;9:mil de millones;12:trillones,trillón
rif=3:alaf;6:melyun;9:melyar;12:trilyun
rm=6:milliun|s,miu;9:mia,milliarda|s;12:billiun|s,biu,t biu
ro=3:de mii,mie,mii;6:de milioane,mil|ioane,milion;9:de miliarde,miliard|e,mld;12:de trilioane,tril|ioane,trilion
ru=3:тыс|яч|а,тысячи;6:миллион|а,миллионов,млн;9:миллиард|а,миллиардов,млрд;12:триллион|а,триллионов,трлн
sah=3:тыһ|ыынча;6:мөл|үйүөн;9:миллиард,млрд;12:триллион,трлн
sc=3:mìg|ia;6:millione|s,mln;9:milliardos,milliardu,mrd;12:bln,mìgia milliardos
scn=3:migghiaru,mila;6:miliuna,miliuni;9:miliardi,miliardu;12:biliuna,biliuni
sd=3:هزار,ھزار;6:ملين;9:بلين;12:ٽرلين
se=3:dt,duháhat,duhát;6:miljona|t,mn;9:md,miljardi|t,miljárda|t;12:biljona|t,biljovdna|t,bn
shn=3:ႁဵင်;4:မိုၼ်ႇ;5:သႅၼ်;6:လၢၼ်ႉ;9:ႁဵင်လၢၼ်ႉ;10:မိုၼ်ႇလၢၼ်ႉ;11:သႅၼ်လၢၼ်ႉ;12:လၢၼ်ႉလၢၼ်ႉ
si=3:ද<,දහස<;6:මි<,මිලියන<;9:බි<,බිලියන<;12:ට්‍රි<,ට්‍රිලියන<
sk=3:tis|íc|a,tisíce;6:mil|ión|a,miliónov,milióny;9:miliarda,miliardy,miliárd,mld;12:bil|ión|a,biliónov,bilióny
sl=3:tis|oč;6:milijon|a,milijoni,milijonov,mio;9:milijard|a,milijarde,milijardi,mrd;12:bil|ijon|a,bilijoni,bilijonov
smn=3:tuhháát;6:miljovn;9:miljard;12:biljovn
so=3:kun;6:milyan;9:b|ilyan;12:tirilyan
sq=3:mijë;6:milion,mln;9:miliard,mld;12:bilion,bln
sr=3:hilj|ada,hiljade,хиљ|ада,хиљаде;6:mil|ion|a,мил|ион|а;9:milijarda,milijarde,milijardi,mlrd,милијарда,милијарде,милијарди,млрд;12:bil|ion|a,бил|ион|а
sv=3:tn,tusen;6:miljon|er,mn;9:md,miljard|er;12:biljon|er,bn
sw=3:elfu<;6:m<,milioni<;9:b|<,bilioni<;12:t<,trilioni<
ta=3:ஆயிரம்;6:மில்லியன்;9:b,பில்லியன்;12:டிரில்லியன்
te=3:వే|యి,వేలు;6:మి|లియన్|లు;9:బి|లియన్|లు;12:ట్రి|లియన్|లు
tg=3:ҳазор,ҳзр;6:миллион,млн;9:миллиард,млрд;12:триллион,трлн
th=3:พัน;4:หมื่น;5:แสน;6:ล้าน;9:b,พันล้าน;10:หมื่นล้าน;11:แสนล้าน;12:ล้านล้าน
ti=3:ሽ|ሕ;6:ሚ|ልዮን;9:ቢ|ልዮን;12:ት|ሪልዮን
tk=3:müň;6:million,mln;9:milliard,mlrd;12:trillion,trln
to=3:a|fe;4:m|ano;5:k|ilu;6:miliona;9:p|iliona;12:tiliona
tr=3:b|in;6:milyon,mn;9:milyar,mr;12:tn,trilyon
ug=3:مىڭ;6:مىليون;9:مىليارد;12:تىرىليون
uk=3:тис|яч|а,тисячі;6:млн,мільйон|а,мільйони,мільйонів;9:млрд,мільярд|а,мільярди,мільярдів;12:трильйон|а,трильйони,трильйонів,трлн
uz=3:ming,минг;6:million,mln,миллион,млн;9:milliard,mlrd,миллиард,млрд;12:trillion,trln,трилион,трлн
vec=3:mila;6:milion|i,mln;9:miliardi,miliardo,mld;12:bilion|i,bln
vi=3:n|ghìn;6:tr|iệu;9:t|ỷ;12:nghìn tỷ,nt
wo=3:thousand;9:b
xnr=3:हजार;5:लख;7:करोड़,क॰;9:अरब,अ॰;11:खरब,ख॰;13:नील
yo=3:ɛgbɛ̀rún,ẹgbẹ̀rún;6:mílíɔ̀nù,mílíọ̀nù;9:bilíɔ̀nù,bilíọ̀nù;12:tiriliɔ̀nù,tiriliọ̀nù
yrl=3:miu;6:mi|liãu|-ita,millón|-ita;9:bi|liãu|-ita,billón|-ita;12:tiri|liãu|-ita,tirillón|-ita
yue=3:千;4:万,萬;8:亿,億;12:兆
zh=4:万,萬;8:亿,億;9:b;12:万亿,兆
zu=3:inkulungwane;6:isigidi;9:b,isigidi sezigidi;12:isigidintathu
"""
