"""From CLDR 49, by `python -m scripts.generate_locales`. Edit that."""

# By whether the day comes first and whether a comma is the decimal mark: each language and country, and the
# locales that differ from what those two imply. None is not settled.
LOCALES: dict[tuple[bool | None, bool | None], str] = {
    (False, False): """
        AS GU MH MP PA PH PR UM US VI cad ceb chr cic cop en_BI es_PA es_PR fil gaa iu iu_CA ks lkt mus or osa sd_Deva
        ti ti_ER tl xh xh_ZA
    """,
    (False, True): """
        blo
    """,
    (None, False): """
        BT CN ER IR JP KP KR MN NP TW ann ann_NG apc apc_SY arn arn_CL ary ary_MA as az_Arab az_Arab_IQ az_Arab_IR
        az_Arab_TR bgc bgc_IN bgn bgn_AE bgn_OM bgn_PK bho bho_IN blt blt_VN bo_CN bo_IN bqi bss bss_CM cch cch_NG ce
        ce_RU cho cho_US ckb ckb_IQ csw cu cu_RU dz_BT ee_GH ee_TG en en_Dsrt_US es_US fa gn_PY ha_Arab ha_Arab_NG
        ha_Arab_SD hnj hnj_Hmnp_US hrx hrx_BR ii io io_001 isv isv_Cyrl_001 isv_Latn_001 iu_Latn iu_Latn_CA ja jbo
        jbo_001 kaa_Latn kaa_Latn_UZ kaj kaj_NG kcg kcg_NG ken ken_CM ko kpe kpe_GN kpe_LR ku_Arab ku_Arab_IQ ku_Arab_IR
        lmo lmo_IT lrc lrc_IQ ltg ltg_LV lzz lzz_TR mdf mdf_RU mgo mgo_CM mhn mhn_IT mic mn moh mrh mrh_IN mrh_MM mww
        mww_Hmnp_US myv myv_RU mzn ne ne_IN nqo nqo_GN nso nso_ZA nv nv_US ny ny_MW oka oka_US om om_ET om_KE pi
        pi_Latn_GB pis pis_SB raj raj_IN rhg rhg_Rohg_BD rhg_Rohg_MM sd sd_Arab_PK sd_Deva_IN sdh sdh_IQ sgs sgs_LT shn
        shn_MM shn_TH si si_LK skr skr_PK sma sma_NO sma_SE smj smj_NO smj_SE sms sms_FI sn_ZW st st_LS st_ZA sus sus_GN
        sus_SL suz tn_BW tn_ZA trv tyv tyv_RU vmw vmw_MZ vo vo_001 wa wa_BE wbp wbp_AU xdq xdq_RU yue yue_Hant_HK
        yue_Hant_MO za_CN zh zh_Hans_MY zh_Hant_MY zu zu_ZA
    """,
    (None, None): """
        AF BI CA bo dz ee gn rw sn ss tn za
    """,
    (None, True): """
        HU LT ZA ady ady_JO ady_RU ady_TR bua bua_RU cv cv_RU en_ZA eo eo_001 es_PH eu eu_ES ht ht_HT hu jgo jgo_CM kbd
        kbd_RU kbd_TR lt nr pms pms_IT ps ps_PK rw_RW sah sah_RU se se_NO se_SE ss_SZ ss_ZA tok tok_001 ts uz_Arab ve
    """,
    (True, False): """
        150 419 AE AG AI AU BB BD BH BM BS BW BZ CC CK CU CX DG DM DO EG EH ET FJ FK FM GB GD GG GH GI GM GS GT GY HK HN
        IE IL IM IN IO IQ JE JM JO KE KH KI KN KW KY LC LI LK LR LS MM MS MT MV MW MX MY NA NF NG NI NR NU NZ OM PE PG
        PK PN PS PW QA SA SB SD SG SH SL SO SS SV SY TC TH TK TO TT TV TZ UG UK VC VG WS YE ZM ZW aa aa_ER ab ab_GE ak
        am an an_ES ar ar_ER asa az_Cyrl az_Cyrl_AZ bal bem bew bew_ID bez bm bm_ML bn brh brx byn byn_ER ccp cgg co_FR
        cy dav de_CH de_LI dje dje_NE doi dv ebu en_CY en_ER en_Shaw es_419 es_BR es_BZ es_CU es_DO es_GT es_HN es_MX
        es_NI es_PE es_SV ff_Adlm ff_Adlm_BF ff_Adlm_CM ff_Adlm_GH ff_Adlm_GM ff_Adlm_GN ff_Adlm_GW ff_Adlm_LR
        ff_Adlm_MR ff_Adlm_NE ff_Adlm_NG ff_Adlm_SL ff_Adlm_SN fr_RW frr frr_DE fur fur_IT ga gd gez gez_ER gsw gsw_FR
        gu guz gv ha ha_NE haw he hi ig it_CH jmc kaa kaa_Cyrl_UZ kam kde kek khq khq_ML ki kk_Arab kk_Arab_CN kln km kn
        kok ks_Deva ks_Deva_IN ksb ksh ksh_DE kw kxv la_VA lag lg luo luy mai mas mer mfe mg_MG mi ml mni mr ms mt my
        naq nd nds nds_DE nds_NL nus nyn oc oc_ES oc_FR os os_GE os_RU pa pap pcm prg prg_PL qu quc rif rif_MA rof rwk
        sa saq sat sbp ses ses_ML sid so ssy ssy_ER sw syr szl szl_PL ta te teo th tig tig_ER to tpi trw twq twq_NE ug
        ug_CN ur vai vun wae wal xnr xog yi yi_UA yo yo_BJ
    """,
    (True, None): """
        001 AW AZ CH CM CW DJ EC KM MG MO MU PY RW SC SX SZ TD VU co ie la mg sc sg tt
    """,
    (True, True): """
        AD AL AM AO AR AT AX BA BE BF BG BJ BL BN BO BQ BR BY CD CF CG CI CL CO CR CV CY CZ DE DK DZ EA EE ES FI FO FR
        GA GE GF GL GN GP GQ GR GW HR HT IC ID IS IT KG KZ LA LB LU LV LY MA MC MD ME MF MK ML MQ MR MZ NC NE NL NO PF
        PL PM PT RE RO RS RU SE SI SJ SK SM SN SR ST TG TJ TL TM TN TR UA UY UZ VA VE VN WF XK YT af af_NA af_ZA agq
        ar_DZ ar_LB ar_LY ar_MA ar_MR ar_TN ast az ba bas be bg br bs ca cs da de dsb dua dyo el en_AT en_BE en_CZ en_DE
        en_DK en_EE en_ES en_FI en_FR en_GE en_HU en_ID en_IT en_LT en_LV en_NL en_NO en_PL en_PT en_RO en_SE en_SI
        en_SK en_UA es et ewo ff ff_Latn_GH ff_Latn_GM ff_Latn_LR ff_Latn_NG ff_Latn_SL fi fo fr fr_BI fr_SY fy gl hr
        hsb hy ia id ie_EE is it jv ka kab kea kgp kk kkj kl ksf ku ku_Latn_IQ ku_Latn_SY ky lb lij lld ln lo lu lv mgh
        mk ms_BN ms_ID mua nb nl nmg nn nnh no pl pt qu_BO rm rn rn_BI ro ru sc_IT scn seh sg_CF shi sk sl smn sq sr su
        sv sw_CD tg tk tr tt_RU tzm uk uz vec vi wo yav yrl zgh
    """,
}
VARIANTS = "polyton posix tarask valencia"
